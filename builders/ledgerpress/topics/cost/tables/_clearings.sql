-- Each agent in `_undone` whose window ever shrank, with its thresholds. `events` are the turns at which it shrank or
-- restarted, and the start of each of its windows, in the order of `_stretches`.
WITH windows AS (SELECT DISTINCT window_id, agent_id, is_gemini, opening_tokens FROM _trials),

stretches AS MATERIALIZED (SELECT *, window_id(run, context) AS window_id FROM _stretches),

events AS (
    SELECT
        agent_id, turn.window_id, nth, coalesce(stretch, 0) AS stretch, coalesce(last_stretch, 0) AS last_stretch,
        -- The cleared tokens lay somewhere after what was still cached.
        CASE WHEN NOT restarted THEN (grown_before, -step, greatest(prompt - step - greatest(cache_read, opening_tokens), -step)) END
            AS clearing
    FROM _undone AS turn
    JOIN windows USING (window_id)
    LEFT JOIN stretches ON stretches.window_id = turn.window_id AND position BETWEEN from_position AND until_position
    WHERE restarted OR (grown < grown_before AND (NOT is_gemini OR asked_before IS NOT NULL))
    UNION ALL
    SELECT agent_id, window_id, -1, stretch, last_stretch, NULL FROM stretches JOIN windows USING (window_id) WHERE from_position = 0
),

listed AS (
    SELECT agent_id, list((window_id, nth, stretch, last_stretch, clearing) ORDER BY stretch, nth) AS events
    FROM events
    GROUP BY agent_id
    HAVING count(clearing) > 0
)

SELECT events, thresholds
FROM listed
JOIN (SELECT agent_id, list(DISTINCT (threshold_tokens, limit_tokens, left_tokens)) AS thresholds FROM _trials GROUP BY agent_id)
    USING (agent_id)
