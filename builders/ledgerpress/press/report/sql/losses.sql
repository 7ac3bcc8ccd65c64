-- The runs that an action would have cost most in.
SELECT run, -usd_saving AS usd
FROM (
    SELECT grade, client, scenario, run, usd_saving FROM _action_runs
    UNION ALL
    SELECT grade, client, action, run, sum(usd_net) FROM _avoidable_breaks GROUP BY ALL
)
WHERE (grade, scenario) = ($grade, $scenario) AND client IS NOT DISTINCT FROM $client AND usd_saving < 0
ORDER BY usd_saving, run
LIMIT $most
