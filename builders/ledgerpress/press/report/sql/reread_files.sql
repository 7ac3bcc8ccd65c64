-- The files that were read again and had not changed, dearest first: over each grade and, if $by_run, in each run.
WITH again AS (
    SELECT
        costs.run,
        coalesce(usd, usd_carried) AS usd,
        -- Codex reads only through the shell. A command counts if all that it does is show one file, or some of its lines.
        if(len(regexp_extract_all(arguments, '\bexec_command\(')) > 1, NULL, regexp_extract(
            arguments,
            '(?:"(?:cmd|command)": ?"|"-l?c", ?"|\bcmd: ?(?:''|\\"))'
                || '(?:cat(?: -n)?|nl -ba|sed -n ''?\d+,\d+p''?|(?:head|tail) -(?:n ?)?\d+) ([\w./~][\w./@+~-]*)'
                || '(?: \| sed -n ''?\d+,\d+p''?)?(?:''|\\?")',
            1
        )) AS shown,
        coalesce(address, nullif(shown, '')) AS file
    FROM _tool_costs AS costs
    JOIN log_tool_calls AS calls ON calls.run = costs.run AND calls.key = costs.call
    WHERE fetched_again
)

SELECT file, grade, CASE WHEN $by_run THEN run END AS run, count(*) AS rereads, sum(usd) AS usd_estimated
FROM again
JOIN (SELECT run, grade FROM _runs) USING (run)
WHERE file IS NOT NULL
GROUP BY ALL
ORDER BY grade, usd_estimated DESC NULLS LAST, rereads DESC, file, run
