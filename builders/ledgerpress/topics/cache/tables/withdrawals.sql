-- One row for each ephemeral result that was withdrawn, with what the cache kept on the first request without it.
-- Results withdrawn together share that request; `withdrawal_requests` counts it once.
-- Needs: logs with ephemeral reads, such as pi-fold's peeks.
-- * request: the first request without the result
-- * size_bytes: the result's size
-- * prompt: that request's prompt; null if it was unmetered
-- * cache_read: what it read from the cache
-- * cache_share: the second over the first
-- * with_commit: whether a rotation landed on the same request, which breaks the cache by itself
SELECT
    withdrawal.run,
    grade,
    attempts.request,
    size_bytes,
    nullif(attempts.prompt, 0) AS prompt,
    CASE WHEN attempts.prompt > 0 THEN attempts.cache_read END AS cache_read,
    share(attempts.cache_read, attempts.prompt) AS cache_share,
    rotated.call_id IS NOT NULL AS with_commit,
    attempts.file,
    attempts.line
FROM log_withdrawals AS withdrawal
JOIN _attempts AS attempts ON attempts.run = withdrawal.run AND attempts.key = withdrawal.request
JOIN _runs AS runs ON runs.run = withdrawal.run
LEFT JOIN (SELECT DISTINCT call_id FROM _arrivals WHERE event = 'rotation') AS rotated
    ON rotated.call_id = event_id(withdrawal.run, withdrawal.request)
ORDER BY place, attempts.request, size_bytes
