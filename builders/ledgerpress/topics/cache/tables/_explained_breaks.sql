-- Each cache break with its cause, as `cache_breaks` has it. Sums are spared the numbering of every request.
/* per run */
WITH explained AS (
    SELECT
        run, key, logged.*, after_rotation, after_restart, idle_s, cache_age_s, at_ms,
        if(for_an_hour, 3600, cache_lifetime_s) AS lifetime_s,
        CASE
            WHEN after_rotation THEN 'rotation'
            WHEN changed IS NOT NULL THEN changed
            WHEN cache_age_s > lifetime_s THEN 'idle'
        END AS inferred,
        prompt, previous_prompt, cache_read, tokens_lost, usd
    FROM _breaks AS breaks
    JOIN _cache_ages AS turns ON call_id = event_id(run, key)
    LEFT JOIN _rates AS rates ON price_id = price_id(rates) AND band_fits(rates, turns, prompt)
)

SELECT
    run, key, context, at_ms,
    CASE
        -- "unavailable" is the provider saying that it has no diagnosis.
        WHEN miss_reason <> 'unavailable' THEN miss_reason
        WHEN proofs.cause = 'messages_changed' AND inferred = 'withdrawal' THEN inferred
        WHEN proofs.key IS NOT NULL THEN coalesce(proofs.cause, inferred, 'provider_miss')
        ELSE coalesce(inferred, if(after_restart, 'restart', 'unexplained'))
    END AS cause,
    CASE
        WHEN miss_reason <> 'unavailable' THEN 'diagnosed'
        WHEN proofs.key IS NOT NULL AND (proofs.cause IS NOT NULL OR coalesce(inferred, 'idle') = 'idle') THEN 'proven'
        WHEN inferred IS NOT NULL OR after_restart THEN 'inferred'
        ELSE 'unexplained'
    END AS basis,
    after_rotation, preceded_by, idle_s, lifetime_s AS cache_lifetime_s, prompt, previous_prompt, cache_read,
    tokens_lost, usd, file, line, cache_age_s, change, block, tool, also_changed
FROM explained
LEFT JOIN _break_proofs AS proofs USING (run, key)
