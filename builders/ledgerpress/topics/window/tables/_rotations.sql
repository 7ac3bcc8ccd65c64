-- The rotations that each run owns, numbered, with the requests on either side.
SELECT
    rotation.run,
    grade,
    row_number() OVER (
        PARTITION BY rotation.run ORDER BY request NULLS LAST, rotation.context, rotation.position, rotation.key
    ) AS rotation,
    rotation.kind,
    rotation.trigger,
    rotation.context,
    request,
    coalesce(arrival.previous_prompt, before.prompt) AS prompt_before,
    arrival.prompt AS prompt_after,
    duration_ms / 1000 AS duration_s,
    rotation.file,
    rotation.line,
    rotation.key,
    place
FROM (FROM log_rotations WHERE NOT copied) AS rotation
ASOF LEFT JOIN (
    -- Of requests at one position, the last.
    SELECT window_id, position, arg_max(prompt, (coalesce(at_ms, -1), prompt)) AS prompt FROM _turns GROUP BY ALL
) AS before
    ON before.window_id = window_id(rotation.run, rotation.context) AND rotation.position > before.position
JOIN _runs AS runs ON runs.run = rotation.run
LEFT JOIN _arrivals AS arrival
    ON arrival.event = 'rotation' AND arrival.at_home AND arrival.run = rotation.run AND arrival.key = rotation.key
LEFT JOIN _attempts AS attempts ON event_id(attempts.run, attempts.key) = arrival.call_id
