-- Each run's totals, with what makes them a floor.
-- A damaged line may have held a request of any run in its source. If it has none, any run may lack one.
WITH damaged AS (
    SELECT DISTINCT runs.run
    FROM (SELECT DISTINCT run, preference FROM _raw_notices SEMI JOIN log_notices USING (file)
        WHERE kind IN ('damage', 'incomplete')) AS damage
    LEFT JOIN _graded_runs AS holder USING (preference)
    JOIN _runs AS runs ON runs.run = coalesce(damage.run, holder.run, runs.run)
    UNION
    -- So may a file or folder that cannot be opened.
    SELECT runs.run
    FROM _unreadable
    LEFT JOIN _graded_runs AS holder ON holder.file = _unreadable.beside
    JOIN _runs AS runs ON runs.run = coalesce(holder.run, runs.run)
)

SELECT
    runs.run,
    runs.name,
    runs.label,
    runs.arm,
    runs.arm_label,
    runs.grade,
    runs.client,
    runs.place,
    runs.budget_tokens,
    runs.started_ms,
    bills.* EXCLUDE (run, span_ms, incomplete, idle, has_compacted),
    coalesce(idle AND unmetered > 0, false) AS only_unmetered,
    hidden.usd_hidden,
    -- Nothing tells when this was spent, or on which model.
    hidden.has_hidden IS TRUE OR damaged.run IS NOT NULL AS lacks_some,
    coalesce(unmetered > 0 OR incomplete OR unpriced_requests > 0, false) OR lacks_some AS is_floor,
    coalesce(runs.wall_clock_ms, span_ms) AS wall_clock_ms
FROM _runs AS runs
LEFT JOIN _run_sums AS bills USING (run)
LEFT JOIN (
    SELECT run, total(usd_hidden) AS usd_hidden, bool_or(tokens_hidden > 0) AS has_hidden FROM client_totals GROUP BY run
) AS hidden USING (run)
LEFT JOIN damaged USING (run)
