-- One row for each run and each scenario that applies to it: the net saving if its recorded requests are replayed under
-- one changed rule, at the rate card's prices. Scenarios overlap, so they do not add up. [Advice](advice.md) has the method.
-- Needs: per-request ledgers with rate cards.
-- * scenario: cache_1h, cache_5m, compact_100k and other thresholds, under_tier, cheaper_subagents, standard_speed
--   or fresh_start
-- * usd_saving: how much less the run would have cost; negative if dearer, null if the card lacks a rate that it needs
-- * basis: exact, or estimate. A cache scenario is an estimate too if some request has no time or card, or a recorded
--   cost that differs from the card's, or if the log does not show how much would have been cached
-- * usd_saving_subagents: the part of the saving that falls in sub-agents
-- * count: expiries avoided or caused, compactions added (negative if fewer), requests moved or slowed, or fresh starts
-- * threshold_tokens: the prompt size at which the scenario compacts
-- * assumes: what the replay takes for granted
WITH unchanged AS (
    -- Having the lifetime already is an answer too.
    SELECT run, grade, scenario, 0 AS count, money(0) AS usd_saving, true AS exact
    FROM (SELECT DISTINCT run, grade FROM _what_if_runs WHERE scenario LIKE 'cache%')
    CROSS JOIN (VALUES ('cache_1h'), ('cache_5m')) AS lifetimes (scenario)
)

SELECT
    run,
    grade,
    scenario,
    money(total(each.usd_saving)) AS usd_saving,
    if(bool_and(exact), 'exact', 'estimate') AS basis,
    money(total(if(subagent, each.usd_saving, 0))) AS usd_saving_subagents,
    sum(count)::BIGINT AS count,
    min(each.threshold_tokens) AS threshold_tokens,
    assumes
FROM (FROM _what_if_runs UNION ALL BY NAME FROM unchanged) AS each
JOIN (SELECT run, place FROM _runs) USING (run)
JOIN _assumptions ON action = action_of(scenario)
GROUP BY run, grade, place, scenario, action, assumes
ORDER BY place, action, min(each.threshold_tokens), scenario
