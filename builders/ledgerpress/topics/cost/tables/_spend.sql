-- Each run's calls and rotations, added up by the minute and the model. Any zone's days begin on a minute.
-- `counts` is false for the rows of rotations.
/* per run */
WITH attempts AS (
    SELECT
        run, key, context, at_ms, model, kind, metered, inherited, input_fresh, cache_read, cache_write, output, prompt,
        long_context, usd, usd_base, usd_surcharge, incomplete
    FROM _priced
    UNION ALL BY NAME
    SELECT run, key, context, at_ms, model, kind, metered FROM _calls WHERE NOT metered AND NOT copied
),

calls AS (
    SELECT
        run,
        at_ms // 60000 * 60000 AS minute_ms,
        model,
        metered::INTEGER AS requests,
        (metered AND kind <> 'conversation')::INTEGER AS out_of_band_requests,
        (NOT metered)::INTEGER AS unmetered,
        attempts.usd IS NULL OR incomplete IS TRUE AS is_floor,
        (metered AND attempts.usd IS NULL)::INTEGER AS unpriced_requests,
        (metered AND inherited)::INTEGER AS inherited_requests,
        -- A cost recorded without tokens adds nothing to the token counts.
        coalesce(input_fresh, 0) AS input_fresh,
        coalesce(cache_read, 0) AS cache_read,
        coalesce(cache_write, 0) AS cache_write,
        coalesce(output, 0) AS output,
        if(kind = 'conversation', coalesce(cache_read, 0), 0) AS conversation_cache_read,
        if(kind = 'conversation', coalesce(prompt, 0), 0) AS conversation_prompt,
        if(kind = 'conversation', prompt, NULL) AS peak_prompt,
        if(metered, long_context::INTEGER, 0) AS long_context_requests,
        (breaks.key IS NOT NULL)::INTEGER AS cache_breaks,
        if(metered, attempts.usd, 0) AS usd,
        if(metered, usd_base, 0) AS usd_base,
        if(metered, usd_surcharge, 0) AS usd_surcharge,
        if(kind <> 'conversation', attempts.usd, 0) AS usd_out_of_band,
        if(NOT breaks.after_rotation, breaks.usd, 0) AS usd_cache_breaks,
        coalesce(attempts.usd, 0) AS usd_priced,
        (metered AND coalesce(agent, context) <> 'main')::INTEGER AS subagent_requests,
        if(coalesce(agent, context) <> 'main', coalesce(attempts.usd, 0), 0) AS usd_subagents
    FROM attempts
    LEFT JOIN (SELECT run, context, agent FROM _stretches WHERE from_position = 0) USING (run, context)
    LEFT JOIN _breaks AS breaks USING (run, key)
)

SELECT
    run, minute_ms, model, true AS counts, 0 AS rotations,
    max(peak_prompt) AS peak_prompt,
    bool_or(is_floor) AS is_floor,
    total(COLUMNS('requests$|^(unmetered|input_fresh|cache_.*|output|conversation_.*)$'))::BIGINT,
    total(COLUMNS('^usd'))
FROM calls
GROUP BY run, minute_ms, model
UNION ALL BY NAME
SELECT run, at_ms // 60000 * 60000 AS minute_ms, false AS counts, count(*) AS rotations
FROM log_rotations
WHERE NOT copied
GROUP BY ALL
