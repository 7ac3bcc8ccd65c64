-- Each metered conversation request with the one before it in its window. A branch's first request follows
-- the last one that it shares with its parent. A turn keeps its usage, since joining that on again costs more.
WITH talk AS NOT MATERIALIZED (
    SELECT
        run, context, position, key, at_ms, ended_ms, day, model, provider, modifier, summed, preceded_by, miss_reason,
        input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
        inherited OR copied AS from_parent, copied
    FROM _calls
    WHERE kind = 'conversation' AND prompt > 0
),

ancestry AS (FROM _lineage WHERE context <> source_context),

shared AS (
    SELECT talk.*
    FROM talk
    SEMI JOIN ancestry ON ancestry.run = talk.run AND source_context = talk.context
    QUALIFY row_number() OVER (PARTITION BY talk.run, talk.context, position ORDER BY prompt DESC, at_ms DESC, hash(key)) = 1
),

branch_points AS (
    SELECT shared.* REPLACE (ancestry.context AS context, true AS copied)
    FROM ancestry
    ASOF JOIN shared
        ON shared.run = ancestry.run AND shared.context = source_context AND shared.position <= until_position
    QUALIFY row_number() OVER (PARTITION BY ancestry.run, ancestry.context ORDER BY position DESC, prompt DESC, at_ms DESC, hash(key)) = 1
)

SELECT
    * EXCLUDE (ended_ms, from_parent, copied),
    hash(run, context) AS window_id,
    lag(prompt) OVER in_window AS previous_prompt,
    lag(position) OVER in_window AS previous_position,
    lag(at_ms) OVER in_window AS previous_at_ms,
    lag(coalesce(ended_ms, at_ms)) OVER in_window AS previous_ended_ms,
    lag(model) OVER in_window <> model AS model_changed,
    lag(coalesce(modifier, '')) OVER in_window <> coalesce(modifier, '') AS modifier_changed,
    -- The latest write says how long the cache that the request hoped for was kept.
    lag(CASE WHEN cache_write > 0 THEN cache_write_1h > 0 END IGNORE NULLS) OVER in_window AS for_an_hour,
    -- A fork's first own request cannot be held to the cache of another session.
    previous_prompt IS NOT NULL AND (from_parent OR NOT lag(from_parent) OVER in_window) AS comparable
FROM (FROM talk UNION ALL FROM branch_points)
WINDOW in_window AS (PARTITION BY hash(run, context) ORDER BY position, prompt, at_ms, hash(key))
QUALIFY NOT copied
