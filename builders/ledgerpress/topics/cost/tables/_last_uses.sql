-- Each call of the few agents that make side calls, or use several models or speeds. Each of those has a cache of its own,
-- and a side call may use the conversation's, so there the turn before does not tell how long the cache had lain unused.
WITH counts AS (
    SELECT
        run, context, kind, model, modifier,
        -- A side call that is logged in a window of its own was sent the main conversation, if any.
        if(bool_or(kind = 'conversation') OVER (PARTITION BY run, context), coalesce(agent, context), 'main') AS sender
    FROM _call_counts
    LEFT JOIN (SELECT run, context, agent FROM _stretches WHERE from_position = 0) USING (run, context)
    WHERE has_tokens
),

mixed AS (
    SELECT run, sender, unnest(list(DISTINCT context)) AS context
    FROM counts
    GROUP BY run, sender
    HAVING bool_or(kind <> 'conversation') OR min((model, modifier)) <> max((model, modifier))
),

calls AS (
    SELECT
        event_id(run, key) AS call_id, hash(window_id(run, sender), name_id(model), name_id(coalesce(modifier, ''))) AS cache_id,
        at_ms, position, prompt, cache_read, cache_write, cache_write_1h, copied,
        kind = 'conversation' AS is_turn, kind = 'cache_warm' AS warms
    FROM _calls
    JOIN mixed USING (run, context)
    WHERE prompt > 0 AND NOT summed
),

held AS (
    SELECT
        *,
        lag(CASE WHEN is_turn THEN prompt END IGNORE NULLS) OVER of_cache AS held_tokens,
        lag(CASE WHEN is_turn THEN at_ms END IGNORE NULLS) OVER of_cache AS held_ms,
        lag(CASE WHEN is_turn AND cache_write > 0 THEN cache_write_1h > 0 END IGNORE NULLS) OVER of_cache AS held_for_an_hour
    FROM calls
    WINDOW of_cache AS (PARTITION BY cache_id ORDER BY at_ms, position, NOT is_turn, call_id)
),

sent AS (
    SELECT
        *,
        -- A side call had the conversation if it read it, or wrote as much once that had expired.
        is_turn OR warms OR cache_read + if(at_ms - held_ms > if(held_for_an_hour, 3600000, 300000), cache_write, 0)
            >= held_tokens - cache_slack(held_tokens) AS carries
    FROM held
)

SELECT
    call_id,
    at_ms,
    held_for_an_hour,
    (at_ms - lag(CASE WHEN carries THEN at_ms END IGNORE NULLS) OVER of_cache) / 1000 AS unused_s,
    (at_ms - lag(CASE WHEN carries AND NOT is_turn THEN at_ms END IGNORE NULLS) OVER of_cache) / 1000 AS since_aside_s,
    CASE WHEN carries AND held_tokens IS NOT NULL THEN tokens_short(cache_read, least(prompt, held_tokens)) END AS tokens_unread
FROM sent
WINDOW of_cache AS (PARTITION BY cache_id ORDER BY at_ms, position, NOT is_turn, call_id)
QUALIFY NOT copied
