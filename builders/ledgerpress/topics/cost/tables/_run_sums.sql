-- Each run's sums, from its requests or from the totals that the evidence gives.
/* per run */
WITH from_requests AS (
    SELECT
        run,
        CASE WHEN min(model) FILTER (talk) = max(model) FILTER (talk) THEN min(model) FILTER (talk)
            WHEN count(model) FILTER (talk) > 0 THEN 'several' END AS model,
        sum(requests) AS requests,
        sum(requests) FILTER (NOT talk) AS out_of_band_requests,
        sum(requests) FILTER (unpriced) AS unpriced_requests,
        sum(requests) FILTER (inherited) AS inherited_requests,
        sum(requests) FILTER (NOT reconciled) AS unreconciled_requests,
        bool_or(incomplete) AS incomplete,
        sum(COLUMNS('^(input_fresh|cache_read|cache_write|output)$')),
        sum(prompt) FILTER (talk) AS conversation_prompt,
        sum(cache_read) FILTER (talk) AS conversation_cache_read,
        max(peak_prompt) FILTER (talk) AS peak_prompt,
        total(long_context::INTEGER * requests) AS long_context_requests,
        total(usd) AS usd,
        total(usd_base) AS usd_base,
        total(usd_surcharge) AS usd_surcharge,
        total(CASE WHEN talk THEN 0 ELSE usd END) AS usd_out_of_band,
        sum(usd) AS usd_priced,
        sum(usd_difference) AS usd_difference,
        sum(COLUMNS('output_missing$')),
        max(last_ms) - min(first_ms) AS span_ms
    FROM _request_sums
    GROUP BY run
),

itemised AS (
    SELECT
        run,
        model,
        from_requests.run IS NULL AS idle,
        coalesce(COLUMNS('^(requests|(out_of_band|unpriced|inherited|unreconciled)_requests|unmetered|rotations|cache_breaks)$'), 0),
        -- A run with no metered request adds nothing to a sum; its unmetered attempts make that a floor.
        CASE WHEN from_requests.run IS NULL THEN 0 ELSE COLUMNS(
            '^(input_fresh|cache_read|cache_write|output|long_context_requests|usd|usd_(base|surcharge|out_of_band|priced)|(usd_)?output_missing)$'
        ) END,
        CASE WHEN breaks.run IS NULL THEN 0 ELSE usd_cache_breaks END AS usd_cache_breaks,
        conversation_prompt,
        conversation_cache_read,
        peak_prompt,
        usd_difference,
        span_ms,
        unmetered_out_of_band,
        has_compacted,
        incomplete
    FROM (SELECT run FROM _runs WHERE itemised) AS runs
    LEFT JOIN from_requests USING (run)
    LEFT JOIN (
        SELECT run, sum(calls) AS unmetered, bool_or(kind <> 'conversation') AS unmetered_out_of_band
        FROM _call_counts
        WHERE NOT metered AND NOT copied
        GROUP BY run
    ) USING (run)
    LEFT JOIN (
        SELECT run, count(*) AS rotations, bool_or(kind = 'compaction') AS has_compacted FROM log_rotations WHERE NOT copied GROUP BY run
    ) USING (run)
    LEFT JOIN (
        SELECT run, count(*) AS cache_breaks, total(CASE WHEN after_rotation THEN 0 ELSE usd END) AS usd_cache_breaks
        FROM _breaks
        GROUP BY run
    ) AS breaks USING (run)
)

FROM itemised
UNION ALL BY NAME
SELECT * EXCLUDE (usd_input_fresh, usd_cache_read, usd_cache_write, usd_output), false AS idle FROM _stated_bills
