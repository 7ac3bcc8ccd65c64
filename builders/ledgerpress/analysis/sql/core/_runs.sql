-- Each run with the name, label and arm that the study gives it.
WITH placed AS (
    SELECT
        evidence.* EXCLUDE (arm, budget_tokens),
        named.name,
        named.label,
        coalesce(named.arm, evidence.arm, evidence.client) AS arm_id,
        coalesce(evidence.budget_tokens, defaults.budget_tokens) AS budget_tokens,
        coalesce(utc_day(evidence.started_ms), defaults.priced_on) AS day,
        regexp_full_match(evidence.run, '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}') AS is_uuid,
        count(*) OVER (PARTITION BY left(evidence.run, 8)) = 1 AS starts_apart
    FROM log_runs AS evidence
    LEFT JOIN (SELECT DISTINCT ON (run) * FROM _study_runs ORDER BY run, name) AS named USING (run)
    CROSS JOIN _study_defaults AS defaults
)
SELECT
    placed.* EXCLUDE (name, label, arm_id, is_uuid, starts_apart),
    coalesce(placed.name, run) AS name,
    coalesce(
        placed.label,
        placed.name,
        CASE WHEN NOT is_uuid THEN run WHEN starts_apart THEN left(run, 8) ELSE left(run, 8) || '…' || right(run, 4) END
    ) AS label,
    coalesce(arms.arm, arm_id) AS arm,
    coalesce(arms.label, arms.arm, arm_id) AS arm_label,
    row_number() OVER (ORDER BY arms.place NULLS LAST, arm_id, started_ms NULLS LAST, file, line, run) AS place,
    grade IN ('recorded', 'simulated') AS itemised
FROM placed
LEFT JOIN _study_arms AS arms ON arm_id IN (arms.id, arms.arm)
QUALIFY row_number() OVER (PARTITION BY run ORDER BY arms.place) = 1
