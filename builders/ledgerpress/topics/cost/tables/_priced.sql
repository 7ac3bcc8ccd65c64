-- The metered requests that a run owns, priced. The class parts are at base rates, so that with the
-- surcharge and the difference from a recorded cost they add up to `usd`. With no card they are as recorded.
-- `base` and `paid` are the card's rates below any tier and for this prompt.
/* view */
-- A name used in the SELECT that defines it is planned and computed again each time, hence the several steps.
WITH parted AS (
    SELECT
        calls.* EXCLUDE (used),
        rates.tier_tokens,
        rates.cache_lifetime_s,
        rates.above_tokens >= 0 AS over_tier,
        rates.base,
        rates.paid,
        parts_of(used, rates.base) AS base_parts,
        CASE WHEN over_tier THEN parts_of(used, rates.paid) END AS tier_parts,
        CASE WHEN rates.off_peak IS NOT NULL THEN parts_of(used, rates.off_peak) END AS off_peak_parts
    FROM (
        SELECT *, usage(input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt) AS used
        FROM _calls
        WHERE metered AND NOT copied
    ) AS calls
    LEFT JOIN _rates AS rates ON rates_fit(rates, calls, calls.prompt)
),

charged AS (
    SELECT
        * EXCLUDE (tier_parts, off_peak_parts),
        if(over_tier, tier_parts, base_parts) AS paid_parts,
        -- A client with one price for the whole day logs the off-peak cost at peak hours too.
        (abs(usd - added_up(off_peak_parts)) <= 0.000001) IS TRUE AS missed_peak
    FROM parted
),

carded AS (
    SELECT
        * EXCLUDE (usd, usd_input_fresh, usd_cache_read, usd_cache_write, usd_output),
        if(missed_peak, NULL, usd) AS usd_recorded,
        if(missed_peak, NULL, COLUMNS('^usd_(input_fresh|cache_read|cache_write|output)$')) AS 'recorded_\1',
        CASE WHEN has_tokens THEN added_up(base_parts) END AS at_base,
        CASE WHEN over_tier THEN added_up(paid_parts) ELSE at_base END AS at_tier,
        -- Calls that were added together have no one prompt, so only their recorded cost can show a tier.
        CASE
            WHEN summed AND over_tier AND at_base IS NOT NULL THEN least(greatest(usd_recorded, at_base), at_tier)
            ELSE at_tier
        END AS usd_card
    FROM charged
)

SELECT
    * EXCLUDE (over_tier, base_parts, paid_parts, at_base, at_tier),
    coalesce(usd_recorded, usd_card) AS usd,
    CASE WHEN has_tokens THEN at_base ELSE usd_recorded END AS usd_base,
    CASE WHEN has_tokens THEN usd_card - at_base ELSE money(0) END AS usd_surcharge,
    -- No reply of a conversation comes from an empty prompt.
    output_is_floor OR (has_tokens AND (prompt + output IS NULL OR (prompt = 0 AND kind = 'conversation'))) AS incomplete,
    usd_recorded - usd_card AS usd_difference,
    usd_difference BETWEEN money(-0.000001) AND money(0.000001) AS reconciled,
    CASE WHEN NOT has_tokens THEN false WHEN summed THEN over_tier AND usd_card > at_base + 0.000001 ELSE over_tier END
        AS long_context,
    CASE WHEN at_base IS NULL THEN recorded_input_fresh ELSE base_parts.input_fresh END AS usd_input_fresh,
    CASE WHEN at_base IS NULL THEN recorded_cache_read ELSE base_parts.cache_read END AS usd_cache_read,
    CASE WHEN at_base IS NULL THEN recorded_cache_write ELSE base_parts.cache_write END AS usd_cache_write,
    CASE WHEN at_base IS NULL THEN recorded_output ELSE base_parts.output END AS usd_output,
    base_parts.web_search AS usd_web_search,
    charge(output_missing, paid.output) AS usd_output_missing,
    -- Dollars a token as they were paid: the recorded parts know of discounts and premiums that a card may not.
    coalesce(recorded_input_fresh + recorded_cache_write, paid_parts.input_fresh + paid_parts.cache_write)
        / nullif(input_fresh + cache_write, 0) AS uncached_rate,
    coalesce(
        recorded_cache_read / nullif(cache_read, 0),
        CASE WHEN reconciled IS NOT false THEN paid.cache_read END
    ) AS read_rate,
    paid.cache_read AS card_read_rate
FROM carded
