-- The spans over which a tool result was in the window, on the line that `_stretches` makes of a run's windows.
-- A state holds to the end of its window's branches, and the one that it was set over then holds again.
-- Names are hashed, because numbers sort and join several times faster.
WITH results AS (SELECT run, context, position, event_id(run, key) AS result_id FROM log_messages WHERE role = 'tool_result'),

changes AS (
    -- A request sees a message from the next position on, and a change of state from the same one.
    SELECT *, true AS visible, 1 AS delay FROM results
    UNION ALL
    FROM (
        SELECT run, context, position, event_id(run, subject) AS result_id, state = 'visible', 0
        FROM (SELECT *, unnest(subjects) AS subject FROM log_visibility)
    )
    SEMI JOIN results USING (result_id)
),

-- Most runs have one window, and are spared the sorting.
placed AS MATERIALIZED (
    SELECT name_id(run) AS run_id, result_id, visible, delay, position, in_line(1::BIGINT, -1) AS end_position
    FROM changes
    ANTI JOIN _stretches USING (run)
    WHERE context = 'main'
    UNION ALL
    SELECT name_id(changes.run), result_id, visible, delay, in_line(stretch, position), in_line(last_stretch + 1, -1)
    FROM changes
    SEMI JOIN _stretches USING (run)
    ASOF JOIN _stretches AS own ON own.run = changes.run AND own.context = changes.context AND position >= from_position
),

-- Nearly every result stays to the end of its window or leaves that once, and needs no sorting.
plain AS MATERIALIZED (
    SELECT
        run_id, result_id,
        min(if(delay = 1, position + 1, NULL)) AS from_position,
        coalesce(min(if(visible, NULL, position)), min(end_position)) AS until_position
    FROM placed
    GROUP BY run_id, result_id
    HAVING count_if(visible) = 1 AND min(end_position) = max(end_position) AND from_position <= until_position + 1
),

tangled AS (FROM placed ANTI JOIN plain USING (result_id)),

edges AS (
    SELECT *, sum(if(visible IS NULL, -1, 1)) OVER in_order AS depth, lead(position) OVER in_order AS until_position,
        row_number() OVER in_order AS nth
    FROM (
        SELECT run_id, result_id, position, delay, visible FROM tangled
        UNION ALL
        SELECT run_id, result_id, end_position, 0, NULL FROM tangled
    )
    WINDOW in_order AS (PARTITION BY result_id ORDER BY position, delay DESC, visible ROWS UNBOUNDED PRECEDING)
)

FROM plain
UNION ALL
SELECT run_id, result_id, position + delay, until_position
FROM edges
QUALIFY last_value(visible IGNORE NULLS) OVER (PARTITION BY result_id, depth ORDER BY nth)
