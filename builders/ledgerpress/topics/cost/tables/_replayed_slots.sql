-- The tokens that each scenario would change in each slot of requests, with the first request that it changes.
-- `moment` sets apart the requests that owe their saving to one event, and `rates` says which would price them.
WITH afresh AS (
    SELECT
        *, greatest(prompt - resumed_prompt + fresh_tokens, least(prompt, fresh_tokens)) AS size,
        read_at(request, size) AS read
    FROM _replay AS request
    JOIN (SELECT window_id, fresh_tokens, writes FROM _replay_windows WHERE NOT subagent) USING (window_id)
    JOIN _replay_spans USING (window_id)
    WHERE talk AND resumed_prompt > 0 AND nth >= from_nth AND nth < until_nth
),

changes AS (
    FROM _replayed_caches
    UNION ALL BY NAME
    FROM _replayed_compactions
    UNION ALL BY NAME
    FROM _replayed_speeds
    UNION ALL BY NAME
    SELECT
        'fresh_start' AS scenario, window_id, slot, nth, resumed_at AS moment, (resumed_cold IS TRUE)::INTEGER AS count,
        size > tier_tokens AS over_tier,
        usage(input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt) AS was,
        resized(afresh, size, read, writes, cached_for_an_hour OR cache_write_1h > 0) AS would
    FROM afresh
    UNION ALL BY NAME
    SELECT
        'cheaper_subagents' AS scenario, window_id, slot, nth, 1 AS count, 'cheaper' AS repriced,
        -- The other model's tiers may lie elsewhere, so each request is priced by itself.
        nth AS apart,
        usage(input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt) AS was,
        -- What a sub-agent finds cached at its start may be its parent's, and another model cannot read that.
        if(talk AND previous_prompt IS NULL, resized(request, prompt, 0, writes, cache_write_1h > 0), was) AS would
    FROM _replay AS request
    JOIN (SELECT window_id, writes FROM _replay_windows WHERE can_be_moved) USING (window_id)
)

SELECT
    scenario, threshold_tokens, window_id, slot, moment, coalesce(repriced, 'own') AS rates, min(nth) AS nth, sum(count)::BIGINT AS count,
    usage_sum(was) AS was, usage_sum(would) AS would, max(age_s) AS age_s, bool_or(guessed IS NOT false) AS guessed
FROM changes
GROUP BY scenario, threshold_tokens, window_id, slot, moment, repriced, over_tier, apart
