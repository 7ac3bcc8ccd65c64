-- One row for each time that a policy took material out of a window.
-- Needs: per-request ledgers with a compaction, slide or fold commit.
-- * rotation: its number within the run
-- * kind: compaction, slide, commit, stub or offload
-- * trigger: what set it off, if the log says
-- * context: its window
-- * request: the first request after it
-- * prompt_before: the prompt of the request before it
-- * prompt_after: the prompt of the request after it
-- * duration_s: the pause that it caused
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
    rotation.line
FROM (FROM log_rotations WHERE NOT copied) AS rotation
ASOF LEFT JOIN _turns AS before
    ON before.run = rotation.run AND before.context = rotation.context AND rotation.position > before.position
JOIN _runs AS runs ON runs.run = rotation.run
LEFT JOIN _arrivals AS arrival
    ON arrival.event = 'rotation' AND arrival.at_home AND arrival.run = rotation.run AND arrival.key = rotation.key
LEFT JOIN _attempts AS attempts ON attempts.run = rotation.run AND attempts.key = arrival.request_key
ORDER BY place, 3
