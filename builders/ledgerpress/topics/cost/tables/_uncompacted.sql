-- Each turn of `_replay`, with how often its window had restarted and what automatic compactions had taken from it.
/* view */
-- Each turn is compared with every span of its window, and some policies rotate at every turn.
WITH spans AS (
    SELECT window_id, restarts, tokens_compacted, min(from_nth) AS from_nth, max(until_nth) AS until_nth
    FROM _replay_spans
    GROUP BY ALL
)

SELECT request.*, coalesce(restarts, 0) AS restarts, coalesce(tokens_compacted, 0) AS tokens_compacted
FROM _replay AS request
LEFT JOIN spans ON spans.window_id = request.window_id AND nth >= from_nth AND nth < until_nth
WHERE talk
