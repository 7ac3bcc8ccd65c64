-- One row for each metered conversation request: how full its window was, and what had just happened to it.
-- Needs: per-request ledgers.
-- * request: the request's number
-- * context: its window: "main", a branch or a sub-agent
-- * subagent: whether that window is a sub-agent's
-- * elapsed_s: seconds since the run's first request
-- * prompt: the tokens in the window
-- * cache_read: of those, the ones read from the cache
-- * cache_share: the second over the first
-- * budget_tokens: the most that the window was meant to hold
-- * tier_tokens: the prompt size above which a long-context tier applies
-- * long_context: whether it was priced at such a tier
-- * rotation: the kind of rotation that came just before, if any
-- * withdrawals: the ephemeral results that it was the first to go without
-- * cache_break: whether it broke the cache
-- * usd: its cost
-- * usd_base: that at base rates
-- * wall_tokens: the most that the model would take, if the run states it as the condition `window_tokens`
WITH just_before AS (
    SELECT
        call_id,
        arg_max(detail, (position, detail)) FILTER (event = 'rotation') AS rotation,
        count(*) FILTER (event = 'withdrawal') AS withdrawals
    FROM _arrivals
    GROUP BY call_id
)

SELECT
    run, grade, request, priced.context, agent <> 'main' AS subagent,
    (clock_ms - min(clock_ms) OVER (PARTITION BY run)) / 1000 AS elapsed_s,
    prompt, cache_read, share(cache_read, prompt) AS cache_share, budget_tokens, tier_tokens, long_context, rotation,
    coalesce(withdrawals, 0) AS withdrawals, breaks.key IS NOT NULL AS cache_break, priced.usd, usd_base,
    wall_tokens
FROM _priced AS priced
JOIN (SELECT run, key, request, agent, clock_ms FROM _attempts) USING (run, key)
JOIN (
    SELECT run, grade, place, budget_tokens,
        nullif(greatest(try_cast(conditions ->> 'window_tokens' AS BIGINT), 0), 0) AS wall_tokens
    FROM _runs
) USING (run)
LEFT JOIN just_before ON call_id = event_id(run, key)
LEFT JOIN _breaks AS breaks USING (run, key)
WHERE kind = 'conversation' AND prompt > 0
ORDER BY place, request
