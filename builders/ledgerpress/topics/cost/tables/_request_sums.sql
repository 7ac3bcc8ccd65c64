-- The requests of each run, added up by their sort, which keeps every condition out of the one long pass.
-- Within a sort, each amount is known for all requests or for none.
/* per run */
SELECT
    run, kind = 'conversation' AS talk, model, provider, modifier, day IS NULL AS undated, has_tokens, inherited,
    incomplete, reconciled, long_context, missed_peak,
    usd IS NULL AS unpriced, usd_base IS NULL AS no_base, usd_surcharge IS NULL AS no_surcharge,
    count(*) AS requests,
    sum(COLUMNS('^(input_fresh|cache_read|cache_write|cache_write_1h|output|web_searches|prompt)$')),
    sum(COLUMNS('^(usd|usd_(base|surcharge|difference))$')),
    sum(COLUMNS('output_missing$')),
    max(prompt) AS peak_prompt,
    max(if(summed, 0, prompt)) AS peak_priced_prompt,
    min(at_ms) AS first_ms,
    max(coalesce(ended_ms, at_ms)) AS last_ms
FROM _priced
GROUP BY ALL
