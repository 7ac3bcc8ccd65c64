-- The compactions that each threshold would add to each run, or spare it.
SELECT grade, client, scenario, run, count::BIGINT AS count
FROM _action_runs
WHERE action IN ('compact', 'under_tier') AND count <> 0
