-- What no rate card covers. `needs_rates` lists the rates that a card for it must have.
WITH wanting AS (
    SELECT model, provider, modifier, day, cache_read, cache_write, cache_write_1h, web_searches, usd IS NULL AS unbilled
    FROM _priced
    SEMI JOIN (SELECT run FROM _run_bills WHERE usd_base IS NULL) USING (run)
    WHERE has_tokens AND usd_base IS NULL
    UNION ALL
    SELECT stated.model, NULL, NULL, day, cache_read, cache_write, 0, 0, usd IS NULL
    FROM _stated_bills AS stated
    JOIN _runs USING (run)
    WHERE input_fresh + cache_read + cache_write + output + usd_out_of_band IS NOT NULL AND usd_base IS NULL
)

SELECT
    model,
    provider,
    modifier,
    count(*) AS requests,
    bool_or(unbilled) AS unbilled,
    bool_or(day IS NULL) AS undated,
    list_filter(
        [
            'input',
            if(max(cache_read) > 0, 'cache_read', NULL),
            if(max(cache_write - cache_write_1h) > 0, 'cache_write', NULL),
            if(max(cache_write_1h) > 0, 'cache_write_1h', NULL),
            'output',
            if(max(web_searches) > 0, 'web_search', NULL)
        ],
        lambda name: name IS NOT NULL
    ) AS needs_rates
FROM wanting
GROUP BY ALL
ORDER BY ALL
