-- Totals do not grow as a log does, so two that differ cannot both be right.
SELECT run, list(file ORDER BY file) AS files
FROM _raw_$name
ANTI JOIN _excluded USING (run)
ANTI JOIN _outranked USING (run, file)
GROUP BY $identity
HAVING count(DISTINCT ($facts)) > 1
ORDER BY run;
