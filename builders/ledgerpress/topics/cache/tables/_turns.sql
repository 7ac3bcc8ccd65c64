-- Each metered conversation request with the one before it in its window. A branch's first request follows
-- the last one that it shares with its parent. A turn keeps its usage, since joining that on again costs more.
-- It holds no text, which takes four times as long to sort and store: names are hashed, as in core/macros.sql.
WITH talk AS NOT MATERIALIZED (
    SELECT
        event_id(run, key) AS call_id, window_id(run, context) AS window_id, price_id(calls) AS price_id,
        position, at_ms, coalesce(ended_ms, at_ms) AS ended_ms, summed,
        CASE WHEN model IS NOT NULL THEN name_id(model) END AS model_id,
        name_id(coalesce(modifier, '')) AS modifier_id,
        (preceded_by = 'tool_result') IS TRUE AS after_tool_result,
        (preceded_by = 'user') IS TRUE AS after_user,
        (miss_reason LIKE '%changed') IS TRUE AS said_to_have_changed,
        input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
        inherited OR copied AS from_parent, copied, false AS went_on, run
    FROM _calls AS calls
    WHERE kind = 'conversation' AND prompt > 0
),

ancestry AS (
    SELECT run, window_id(run, context) AS branch_id, window_id(run, source_context) AS window_id, until_position
    FROM _lineage
    WHERE context <> source_context
),

shared AS (
    SELECT * EXCLUDE (run) REPLACE (position < max(position) OVER (PARTITION BY window_id) AS went_on)
    FROM talk
    SEMI JOIN ancestry USING (run, window_id)
    QUALIFY row_number() OVER (PARTITION BY window_id, position ORDER BY at_ms DESC, prompt DESC, cache_read DESC, call_id DESC) = 1
),

branch_points AS (
    SELECT shared.* REPLACE (branch_id AS window_id, true AS copied)
    FROM ancestry
    ASOF JOIN shared ON shared.window_id = ancestry.window_id AND shared.position <= until_position
    QUALIFY row_number() OVER (
        PARTITION BY branch_id ORDER BY position DESC, at_ms DESC, prompt DESC, cache_read DESC, call_id DESC
    ) = 1
)

SELECT
    * EXCLUDE (ended_ms, model_id, modifier_id, from_parent, copied, went_on),
    nth_call(position, row_number() OVER in_window, true) AS nth,
    lag(prompt) OVER in_window AS previous_prompt,
    -- What the user or the tools added to the last reply.
    greatest(prompt - lag(prompt + coalesce(output, 0)) OVER in_window, 0) AS heard_tokens,
    lag(summed) OVER in_window IS TRUE AS after_summed,
    lag(position) OVER in_window AS previous_position,
    lag(at_ms) OVER in_window AS previous_at_ms,
    lag(ended_ms) OVER in_window AS previous_ended_ms,
    lag(model_id) OVER in_window <> model_id AS model_changed,
    lag(modifier_id) OVER in_window <> modifier_id AS modifier_changed,
    if(model_changed OR modifier_changed, lag(price_id) OVER in_window, NULL) AS price_id_left,
    -- A branch's first, where its parent had turns after the one that they share.
    lag(went_on) OVER in_window AS rewound,
    -- The latest write says how long the cache that the request hoped for was kept.
    lag(CASE WHEN cache_write > 0 THEN cache_write_1h > 0 END IGNORE NULLS) OVER in_window AS for_an_hour,
    -- A fork's first own request cannot be held to the cache of another session.
    previous_prompt IS NOT NULL AND (from_parent OR NOT lag(from_parent) OVER in_window) AS comparable
FROM (SELECT * EXCLUDE (run) FROM talk UNION ALL FROM branch_points)
-- At one position the earlier comes first, then the smaller, and then the one that wrote what the other read.
WINDOW in_window AS (PARTITION BY window_id ORDER BY position, at_ms NULLS FIRST, prompt, cache_read, call_id)
QUALIFY NOT copied
