-- The requests with tokens, and what a what-if must know of each. One with no rate card is never priced, but shapes the window.
-- A `slot` is the requests of one window in one quarter of an hour that the same rates price; `nth` orders a window.
WITH calls AS (
    SELECT *, true AS is_turn FROM _cache_ages
    UNION ALL BY NAME
    SELECT *, false AS is_turn FROM _side_calls WHERE has_tokens
)

SELECT
    call_id,
    calls.position,
    nth,
    window_id,
    hash(window_id, price_id, calls.at_ms // 900000, rates.above_tokens, rates.first_minute) AS slot,
    calls.input_fresh, calls.cache_read, calls.cache_write, calls.cache_write_1h, coalesce(calls.output, 0) AS output,
    calls.web_searches,
    -- Calls that were added together have no one prompt, and are priced at base rates.
    if(summed, 0, calls.prompt) AS prompt,
    (kind = 'compaction') IS TRUE AS summarises,
    (kind = 'cache_warm') IS TRUE AS warms,
    is_turn AND NOT summed AS talk,
    NOT is_turn AND NOT summed AS is_aside,
    (model_changed OR modifier_changed) IS TRUE AS switched,
    rates.tier_tokens,
    rates.model_id,
    rates.paid.cache_write_1h IS NOT NULL AND rates.paid.cache_write IS NOT NULL AS offers_an_hour,
    (calls.at_ms - previous_at_ms) / 1000 AS unwarmed_age_s,
    previous_prompt, cache_age_s, rewound, rotated, compacted, after_tool_result, after_user, after_summed, heard_tokens,
    -- The client built its prompt anew, after a restart or for a fork.
    after_restart OR NOT comparable AS reopened,
    coalesce(calls.cache_read > previous_prompt / 2, false) AS warm,
    coalesce(for_an_hour, false) AS cached_for_an_hour,
    -- A cache that is promised for longer, or not at all, is taken to be cold after an hour.
    cache_age_s > if(cached_for_an_hour, 3600, least(coalesce(rates.cache_lifetime_s, if(offers_an_hour, 300, NULL)), 3600))
        AS expired,
    -- A miss with no cause but the age of the cache. The provider may have named another. A fork's first is no break, but
    -- would be spared like one.
    CASE
        WHEN expired AND NOT rotated AND changed IS NULL AND NOT said_to_have_changed
            THEN tokens_short(calls.cache_read, least(calls.prompt, previous_prompt))
    END AS tokens_expired,
    (changed = 'cleared') IS TRUE AS emptied,
    -- The messages would have been written again anyway, but not the opening, whose size the log does not give.
    (expired AND calls.cache_read = 0 AND (rotated OR changed IN ('cleared', 'withdrawal'))) IS TRUE AS opening_expired,
    -- Nobody asks for one between a tool's result and the reply, so there it is automatic even if it freed nothing.
    (
        talk AND compacted AND NOT (compacted_on_request OR switched OR after_summed OR emptied)
        AND previous_prompt > if(after_tool_result, 0, calls.prompt)
    ) IS TRUE AS auto_compacted,
    -- No threshold undoes a compaction that the user asked for or a switch may have forced, or a window cleared in another way.
    -- Beside calls that were added together, the log does not show what a compaction took out.
    is_turn AND NOT auto_compacted AND (compacted OR emptied OR (talk AND calls.prompt < previous_prompt / 2 AND NOT after_summed))
        AS restarted,
    talk AND tokens_expired > 0 AND NOT warm AND cache_age_s > 3600 AND calls.prompt >= 75000 AND NOT after_tool_result
        AS resumed_cold
FROM calls
LEFT JOIN (SELECT *, name_id(model) AS model_id FROM _rates) AS rates
    ON price_id = price_id(rates) AND band_fits(rates, calls, if(summed, 0, calls.prompt))
