-- Runs whose evidence gives totals only. Their tokens are priced at base rates, and out-of-band spend enters
-- as recorded. What is left of the bill is surcharge, unless the evidence or the card rules a tier out.
/* per run */ /* empty without log_run_totals */
WITH carded AS (
    SELECT
        stated.*,
        rates.tier_tokens,
        rates.model IS NOT NULL AND (rates.tier_tokens IS NULL OR peak_prompt <= rates.tier_tokens) AS cannot_cross,
        parts_of(stated, rates.base) AS parts
    FROM (SELECT *, NULL::BIGINT AS at_ms FROM _stated_usage) AS stated
    LEFT JOIN _rates AS rates ON rates_fit(rates, stated, 0)
),

charged AS (
    SELECT
        *,
        parts['input_fresh'] AS usd_input_fresh,
        parts['cache_read'] AS usd_cache_read,
        parts['cache_write'] AS usd_cache_write,
        parts['output'] AS usd_output,
        added_up(parts) AS usd_conversation,
        usd_conversation + usd_out_of_band AS at_base,
        -- Two bills that the evidence states apart outweigh a card which knows of no tier.
        coalesce(long_context_requests = 0, cannot_cross AND (usd = usd_base) IS NOT false, false) AS under_tier
    FROM carded
),

billed AS (
    SELECT
        * REPLACE (
            coalesce(usd, CASE WHEN under_tier THEN at_base END) AS usd,
            coalesce(usd_base, at_base, CASE WHEN under_tier THEN usd END) AS usd_base
        )
    FROM charged
)

SELECT
    run, model, requests, out_of_band_requests, unmetered, input_fresh, cache_read, cache_write, output,
    input_fresh + cache_read + cache_write AS conversation_prompt,
    cache_read AS conversation_cache_read,
    peak_prompt, rotations, long_context_requests, cache_breaks, usd, usd_base, usd_out_of_band,
    coalesce(usd, usd_base, usd_conversation) AS usd_priced,
    CASE WHEN under_tier THEN money(0) ELSE usd - usd_base END AS usd_surcharge,
    CASE WHEN under_tier AND (at_base IS NOT NULL OR usd <> usd_base) THEN usd - usd_base END AS usd_difference,
    CASE WHEN at_base = usd_base THEN COLUMNS('^usd_(input_fresh|cache_read|cache_write|output)$') END
FROM billed
