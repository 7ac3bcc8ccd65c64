-- One row for each request that a withdrawal landed on. Where the client logs prefixes, the share that it kept
-- identical stands beside the share that it could have, which tells its own defect from a provider's miss.
-- Needs: logs with ephemeral reads, such as pi-fold's peeks.
-- * request: the request's number
-- * results: how many results it was the first to go without
-- * prompt: its prompt
-- * cache_read: what it read from the cache
-- * cache_share: the second over the first
-- * with_commit: whether a rotation landed on it too
-- * identical_share: the share of the prompt, in characters, that the client left as it was
-- * allowed_share: the share that lies before the earliest withdrawn result
-- * verdict: commit; runtime_defect if the identical prefix falls short of the allowed one; provider_miss if the
--   cache read falls short of the identical prefix; else kept. Short means by the margin of a cache break.
WITH landed AS (
    SELECT run, grade, request, count(*) AS results, prompt, cache_read, cache_share, with_commit, file, line
    FROM withdrawals
    GROUP BY ALL
),

measured AS (
    SELECT
        attempts.run,
        attempts.request,
        share(identical_chars, chars) AS identical_share,
        share(allowed_chars, chars) AS allowed_share
    FROM log_prefixes AS prefix
    ASOF JOIN (
        SELECT run, context, position, min(request) AS request FROM _attempts WHERE kind = 'conversation' GROUP BY ALL
    ) AS attempts ON attempts.run = prefix.run AND attempts.context = prefix.context AND prefix.position <= attempts.position
    WHERE NOT prefix.copied
    QUALIFY row_number() OVER (PARTITION BY attempts.run, attempts.request ORDER BY prefix.position DESC, prefix.key) = 1
)

SELECT
    landed.* EXCLUDE (file, line),
    identical_share,
    allowed_share,
    CASE
        WHEN with_commit THEN 'commit'
        WHEN (allowed_share - identical_share) * prompt > cache_slack(allowed_share * prompt) THEN 'runtime_defect'
        WHEN identical_share * prompt - cache_read > cache_slack(identical_share * prompt) THEN 'provider_miss'
        WHEN allowed_share + identical_share + prompt IS NOT NULL THEN 'kept'
    END AS verdict,
    landed.file,
    landed.line
FROM landed
JOIN _runs USING (run, grade)
LEFT JOIN measured USING (run, request)
ORDER BY place, request
