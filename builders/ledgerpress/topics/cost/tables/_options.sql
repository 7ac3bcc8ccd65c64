-- Each setting of each client that would have paid well enough to advise, net of the runs that would have cost more.
WITH netted AS (
    SELECT
        grade, client, action, scenario, setting, reserve_tokens,
        -- These three may not log why they compacted, and their models may have small windows. Gemini's hold a million.
        CASE WHEN client IN ('codex', 'opencode', 'pi') THEN 0 WHEN client = 'gemini-cli' THEN 400000 ELSE 150000 END
            AS roomy_tokens,
        min(threshold_tokens) AS threshold_tokens,
        total(each.usd_saving) AS usd_saving,
        list({'peak': peak_prompt, 'usd': usd_far_from_tier}) FILTER (action = 'compact') AS far_from_tier,
        bool_and(exact) AS exact,
        sum(count)::BIGINT AS count,
        min(each.count) < 0 AND max(each.count) > 0 AS goes_both_ways,
        sum(tokens_spared) FILTER (each.usd_saving > 0) > 0 AS mostly_smaller,
        count(*) AS runs,
        count(*) FILTER (each.usd_saving < 0) AS runs_dearer,
        arg_max(used, (each.usd, used)) AS used,
        list_sort(list_distinct(flatten(list(models)))) AS models,
        list_sort(list_distinct(flatten(list(agent_types)))) AS agent_types,
        -- A window that is already cut near the threshold would only be cut at slightly other moments.
        max(started_ms) FILTER ((rotations > 0 AND peak_prompt / threshold_tokens BETWEEN 0.75 AND most_overshoot()) IS NOT true) AS last_started_ms,
        sum(bills.usd_priced) AS usd_billed,
        max(peak_prompt) AS peak_prompt,
        max(long_context_requests) > 0 AS crossed_tier
    FROM _action_runs AS each
    JOIN (SELECT run, usd_priced, peak_prompt, long_context_requests, rotations FROM _run_bills) AS bills USING (run)
    JOIN (SELECT run, started_ms FROM _runs) USING (run)
    GROUP BY grade, client, action, scenario, setting, reserve_tokens
),

-- A setting that names no model also compacts the windows that have no such tier. The nearest threshold shows what they lose.
widened AS (
    SELECT
        -least(list_sum([run.usd FOR run IN other.far_from_tier IF run.peak > own.threshold_tokens]), 0) AS usd_lost_elsewhere,
        own.* REPLACE (own.usd_saving - usd_lost_elsewhere AS usd_saving)
    FROM netted AS own
    LEFT JOIN netted AS other
        ON own.action = 'under_tier' AND NOT contains(own.setting, '<model>')
        AND other.action = 'compact' AND other.grade = own.grade AND other.client = own.client
    QUALIFY row_number() OVER (
        PARTITION BY own.grade, own.client, own.scenario
        ORDER BY abs(other.threshold_tokens - own.threshold_tokens), other.scenario
    ) = 1
)

SELECT
    *,
    -- A smaller saving from a threshold may be the error of the estimate; see docs/advice.md.
    greatest(0.01, if(action = 'compact', 0.1 * usd_billed, 0)) AS least_usd
FROM widened
LEFT JOIN _openings USING (grade, client)
WHERE usd_saving >= least_usd
    AND (threshold_tokens < usual.least_threshold_tokens) IS NOT true
    AND (action <> 'under_tier' OR crossed_tier)
    AND (len(models) > 0 OR NOT contains(setting, '<model>'))
    -- Above this the model may not hold the window.
    AND (action <> 'compact' OR threshold_tokens BETWEEN least_advised_tokens() AND greatest(peak_prompt - 1, roomy_tokens))
