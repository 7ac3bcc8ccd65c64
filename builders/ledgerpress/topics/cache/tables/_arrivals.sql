-- Each rotation, withdrawal and setting change, with the first metered conversation request after it in each
-- window that it affects.
WITH events AS (
    SELECT 'rotation' AS event, run, context, position, key, kind AS detail FROM log_rotations
    UNION ALL SELECT 'withdrawal', run, context, position, key, NULL FROM log_withdrawals
    UNION ALL SELECT 'setting', run, context, position, key, setting FROM log_settings
),

felt AS (
    SELECT events.* REPLACE (lineage.context AS context), lineage.context = events.context AS at_home
    FROM events
    JOIN _lineage AS lineage
        ON lineage.run = events.run AND source_context = events.context
        AND events.position BETWEEN from_position AND until_position
)

SELECT felt.event, felt.run, felt.key, felt.detail, felt.position, felt.at_home, turns.call_id,
    turns.prompt, turns.previous_prompt
FROM felt
-- Of requests at one position, the first is the one that arrives.
ASOF JOIN (FROM _turns WHERE position IS DISTINCT FROM previous_position) AS turns
    ON turns.window_id = window_id(felt.run, felt.context) AND felt.position <= turns.position
WHERE felt.position > coalesce(turns.previous_position, -1)
