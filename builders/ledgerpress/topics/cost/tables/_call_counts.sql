-- The calls of each run, counted by their sort, so that one pass over them answers several small questions.
/* per run */
SELECT
    run, context, kind, model, provider, modifier, day, has_tokens, metered, copied,
    count(*) AS calls,
    max(cache_read) > 0 AS reads_cache
FROM _calls
GROUP BY ALL
