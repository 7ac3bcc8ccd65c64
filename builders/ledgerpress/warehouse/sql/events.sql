-- An event counts once, however many files repeat it. It belongs to the run that did not inherit it, and
-- failing that to the one that started first. Other runs keep it as `copied`: it was in their window too.
CREATE TABLE _repeats_$name AS
SELECT
    source,
    ordinal,
    row_number() OVER (
        PARTITION BY run, key ORDER BY inherited, ($prefer) DESC NULLS LAST, preference, ordinal
    ) > 1 AS surplus,
    run <> first_value(run) OVER (
        PARTITION BY key ORDER BY inherited, runs.started_ms NULLS LAST, runs.parent_run NULLS FIRST, run
    ) AS copied
FROM _raw_$name AS event
SEMI JOIN _repeated_$name AS repeated ON hash(event.key) = repeated.key_hash
LEFT JOIN (SELECT run, started_ms, parent_run FROM _all_runs) AS runs USING (run);

CREATE $wide log_$name AS
SELECT event.* EXCLUDE (source, ordinal, part, preference, given_arm), coalesce(copied, false) AS copied
FROM _raw_$name AS event
LEFT JOIN _repeats_$name USING (source, ordinal)
ANTI JOIN _excluded USING (run)
ANTI JOIN (SELECT run, preference FROM _outranked WHERE converted) AS conversions USING (run, preference)
WHERE surplus IS NOT true;
