-- Each cache break, with the message that its request answered: the user's if the user had just spoken, else
-- the last thing that entered the window from outside the model.
WITH broken AS (
    SELECT breaks.*, attempts.key, attempts.at_ms, attempts.position, agent <> 'main' AS subagent
    FROM cache_breaks AS breaks
    JOIN _attempts AS attempts USING (run, request)
),

heard AS (
    SELECT
        messages.run, messages.context, messages.position, role, coalesce(messages.tool, calls.tool) AS tool,
        -- A redacted call's address is a hash.
        CASE WHEN text IS NOT NULL THEN address END AS address,
        CASE WHEN calls.address IS NULL THEN arguments END AS arguments,
        regexp_replace(text, $preamble || '(\S)', '\1') AS printed,
        left(printed, $characters) || if(length(printed) > $characters, '…', '') AS text,
        role = 'user' AS from_user
    FROM log_messages AS messages
    SEMI JOIN broken USING (run)
    LEFT JOIN log_tool_calls AS calls ON calls.run = messages.run AND calls.key = messages.call
    WHERE role IN ('user', 'tool_result', 'injected')
    QUALIFY row_number() OVER (
        PARTITION BY messages.run, messages.context, messages.position, from_user ORDER BY role DESC, messages.key
    ) = 1
),

changed AS (
    SELECT call_id, list_sort(list(DISTINCT CASE
        WHEN detail <> 'system' THEN detail
        -- A redacted value is a hash.
        WHEN value IN ('instructions file', 'skills') THEN value
        ELSE 'system prompt'
    END)) AS settings
    FROM _arrivals
    JOIN (SELECT run, key, value FROM log_settings) USING (run, key)
    WHERE changes_a_setting(event, detail)
    GROUP BY call_id
)

SELECT
    broken.run, broken.request, at_ms, subagent, broken.cause, basis, after_rotation, rotation.kind AS after, idle_s,
    cache_age_s, cache_lifetime_s, tokens_lost, previous_prompt - prompt AS tokens_shrunk, usd, file, line,
    heard.role AS before_role, heard.tool AS before_tool, heard.text AS before_text,
    heard.address AS before_call, heard.arguments,
    kept, kept_to_request, broken.change, broken.block, proofs.tool, proofs.before AS text_before,
    proofs.after AS text_after, words.what, preceded_by, coalesce(settings, []) AS settings,
    coalesce(cache_age_s > cache_lifetime_s AND regexp_matches(broken.cause, '_changed?$'), false) AS had_expired,
    if(had_expired, NULL, fix_line(client, words) || coalesce(' For the second change: ' || second.fix, '')) AS fix,
    second.what AS also_what,
    how_long(cache_age_s) AS unused_for, leak_of(broken) AS leak
FROM broken
LEFT JOIN _break_proofs AS proofs USING (run, key)
JOIN (SELECT run, client FROM _runs) USING (run)
LEFT JOIN _cause_words AS second ON second.name = proofs.also_changed AND broken.cause <> 'rotation'
LEFT JOIN changed ON call_id = event_id(broken.run, broken.key)
LEFT JOIN _cause_words AS words
    ON words.name = if(broken.cause IN ('rotation', 'withdrawal'), broken.cause, coalesce(broken.change, broken.cause))
LEFT JOIN (SELECT run, request, min(kind) AS kind FROM rotations GROUP BY ALL) AS rotation USING (run, request)
ASOF LEFT JOIN heard
    ON heard.run = broken.run AND heard.context = broken.context
    AND heard.from_user = coalesce(preceded_by = 'user', false) AND broken.position > heard.position
ORDER BY usd DESC NULLS LAST, broken.run, broken.request
