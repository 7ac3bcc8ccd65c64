-- What holds from one of a window's few events until the next. A request before the first has no span.
-- `restarts` and `tokens_compacted` are counted from the window's start, where a branch has its parent's tokens.
WITH events AS MATERIALIZED (
    SELECT
        window_id, nth, position, restarted, resumed_cold, rotated, prompt,
        if(auto_compacted, greatest(previous_prompt - prompt, 0), 0) AS tokens
    FROM _replay
    WHERE restarted OR auto_compacted OR resumed_cold OR rotated
),

stretches AS MATERIALIZED (SELECT *, window_id(run, context) AS window_id FROM _stretches),

handed_down AS (
    SELECT branch.window_id, tokens
    FROM events
    JOIN stretches AS own ON own.window_id = events.window_id AND position BETWEEN own.from_position AND own.until_position
    JOIN stretches AS branch
        ON branch.run = own.run AND branch.from_position = 0 AND branch.stretch BETWEEN own.stretch + 1 AND own.last_stretch
    QUALIFY NOT bool_or(restarted IS TRUE) OVER (PARTITION BY branch.window_id ORDER BY own.stretch DESC, nth DESC)
)

SELECT
    window_id,
    nth AS from_nth,
    lead(nth, 1, 9223372036854775807) OVER so_far AS until_nth,
    count(*) FILTER (restarted) OVER so_far AS restarts,
    sum(tokens) OVER so_far::BIGINT AS tokens_compacted,
    last_value(CASE WHEN resumed_cold THEN prompt WHEN rotated OR restarted THEN 0 END IGNORE NULLS) OVER so_far
        AS resumed_prompt,
    last_value(CASE WHEN resumed_cold THEN position END IGNORE NULLS) OVER so_far AS resumed_at
FROM (FROM events UNION ALL BY NAME SELECT window_id, -1 AS nth, sum(tokens) AS tokens FROM handed_down GROUP BY window_id)
WINDOW so_far AS (PARTITION BY window_id ORDER BY nth ROWS UNBOUNDED PRECEDING)
