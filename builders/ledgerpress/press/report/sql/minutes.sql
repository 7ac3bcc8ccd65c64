-- What each run did in each minute, on each model. The breakdowns add up the same rows.
SELECT
    run, minute_ms, model, counts AS has_calls, requests, unpriced_requests, usd_priced,
    is_floor IS TRUE OR lacks_some AS is_floor
FROM _spend
JOIN (SELECT run, lacks_some FROM _run_bills) USING (run)
ORDER BY run, minute_ms, model, has_calls
