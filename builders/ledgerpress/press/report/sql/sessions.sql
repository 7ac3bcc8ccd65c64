-- What a person knows each run by. `models` has the dearest first or, if one has no price, the one that was sent most.
SELECT run, label, started_utc, title, project, branch, client, reopen, coalesce(models, []) AS models
FROM sessions
JOIN (SELECT run, label, place FROM _runs) USING (run)
LEFT JOIN (
    SELECT run, if(
        bool_or(usd IS NULL AND tokens > 0), list(model ORDER BY tokens DESC NULLS LAST, model), list(model ORDER BY usd DESC NULLS LAST, model)
    ) AS models
    FROM (SELECT run, model, sum(usd) AS usd, sum(prompt) AS tokens FROM _request_sums WHERE model IS NOT NULL GROUP BY ALL)
    GROUP BY run
) USING (run)
ORDER BY place
