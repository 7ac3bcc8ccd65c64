-- The order of the calls that a run owns, metered or not. Conversation requests are numbered from 1 in each run,
-- failed ones included: in file order within an agent, and by the clock between agents.
-- Sorting carries every column along, so the rest of each call is joined on in `_attempts`.
WITH clocked AS (
    SELECT
        calls.run, key, calls.context, position, kind = 'conversation' AS talk, at_ms, prompt, cache_read,
        coalesce(own.agent, calls.context) AS agent,
        max(at_ms) OVER (
            PARTITION BY window_id(calls.run, coalesce(own.agent, calls.context))
            ORDER BY position, at_ms NULLS FIRST, key ROWS UNBOUNDED PRECEDING
        ) AS clock_ms
    FROM _calls AS calls
    LEFT JOIN _stretches AS own ON own.run = calls.run AND own.context = calls.context AND own.from_position = 0
    WHERE NOT copied
)

SELECT
    * EXCLUDE (talk, at_ms),
    CASE WHEN talk THEN count(nullif(talk, false)) OVER in_order END AS request,
    row_number() OVER in_order AS sequence
FROM clocked
WINDOW in_order AS (
    PARTITION BY name_id(run)
    ORDER BY clock_ms NULLS FIRST, nullif(agent, 'main') NULLS FIRST, position,
        -- As in `_turns`.
        at_ms NULLS FIRST, prompt NULLS FIRST, cache_read, key
    ROWS UNBOUNDED PRECEDING
)
