-- The files that were read again and had not changed, dearest first: over each grade and, if $by_run, in each run.
SELECT
    address AS file,
    grade,
    CASE WHEN $by_run THEN costs.run END AS run,
    count(*) AS rereads,
    sum(coalesce(usd, usd_carried)) AS usd_estimated
FROM _tool_costs AS costs
JOIN log_tool_calls AS calls ON calls.run = costs.run AND calls.key = costs.call
JOIN _runs AS runs ON runs.run = costs.run
WHERE fetched_again AND address IS NOT NULL
GROUP BY ALL
ORDER BY grade, usd_estimated DESC NULLS LAST, rereads DESC, file, run
