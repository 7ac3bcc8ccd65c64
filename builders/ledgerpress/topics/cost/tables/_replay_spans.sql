-- What holds from one of a window's few events until the next. A request before the first has no span.
-- `tokens_compacted` is counted from the window's latest restart. A branch starts as its parent stood.
WITH events AS MATERIALIZED (
    SELECT
        window_id, nth, position, restarted IS TRUE AS restarted,
        if(auto_compacted, greatest(previous_prompt - prompt, 0), 0) AS tokens,
        CASE WHEN resumed_cold THEN prompt WHEN rotated OR restarted THEN 0 END AS resumed_prompt,
        CASE WHEN resumed_cold THEN position END AS resumed_at
    FROM _replay
    WHERE restarted OR auto_compacted OR resumed_cold OR rotated
),

stretches AS MATERIALIZED (SELECT *, window_id(run, context) AS window_id FROM _stretches),

placed AS (
    SELECT events.*, run, stretch, last_stretch
    FROM events
    JOIN stretches ON stretches.window_id = events.window_id AND position BETWEEN from_position AND until_position
    -- Some policies rotate at every turn, and each row is paired with every later branch.
    QUALIFY tokens > 0 OR restarted OR max(resumed_prompt) OVER (PARTITION BY run) > 0
),

seen AS (
    SELECT
        branch.window_id, tokens, resumed_prompt, resumed_at, (placed.stretch, nth) AS place,
        bool_or(restarted) OVER (PARTITION BY branch.window_id ORDER BY placed.stretch DESC, nth DESC) AS is_past
    FROM placed
    JOIN stretches AS branch
        ON branch.run = placed.run AND from_position = 0 AND branch.stretch BETWEEN placed.stretch + 1 AND placed.last_stretch
),

handed_down AS (
    SELECT
        window_id, -1 AS nth, sum(if(is_past, 0, tokens)) AS tokens,
        arg_max(resumed_prompt, place) AS resumed_prompt, arg_max(resumed_at, place) AS resumed_at
    FROM seen
    GROUP BY window_id
),

spans AS (
    SELECT
        window_id,
        nth AS from_nth,
        lead(nth, 1, 9223372036854775807) OVER so_far AS until_nth,
        count(*) FILTER (restarted) OVER so_far AS restarts,
        (sum(tokens) OVER so_far)::BIGINT AS tokens_so_far,
        last_value(resumed_prompt IGNORE NULLS) OVER so_far AS resumed_prompt,
        last_value(resumed_at IGNORE NULLS) OVER so_far AS resumed_at
    FROM (FROM events UNION ALL BY NAME FROM handed_down)
    WINDOW so_far AS (PARTITION BY window_id ORDER BY nth ROWS UNBOUNDED PRECEDING)
)

SELECT
    * EXCLUDE (tokens_so_far),
    tokens_so_far - if(restarts = 0, 0, min(tokens_so_far) OVER (PARTITION BY window_id, restarts)) AS tokens_compacted
FROM spans
