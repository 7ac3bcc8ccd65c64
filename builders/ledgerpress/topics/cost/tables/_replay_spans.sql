-- What holds from one of a window's few events until the next. A request before the first has no span.
-- `restarts` and `tokens_compacted` are counted from the window's start.
SELECT
    window_id,
    nth AS from_nth,
    lead(nth, 1, 9223372036854775807) OVER so_far AS until_nth,
    count(*) FILTER (restarted) OVER so_far AS restarts,
    sum(if(auto_compacted, greatest(previous_prompt - prompt, 0), 0)) OVER so_far::BIGINT AS tokens_compacted,
    last_value(CASE WHEN resumed_cold THEN prompt WHEN rotated OR restarted THEN 0 END IGNORE NULLS) OVER so_far
        AS resumed_prompt,
    last_value(CASE WHEN resumed_cold THEN position END IGNORE NULLS) OVER so_far AS resumed_at
FROM _replay
WHERE restarted OR auto_compacted OR resumed_cold OR rotated
WINDOW so_far AS (PARTITION BY window_id ORDER BY nth ROWS UNBOUNDED PRECEDING)
