-- One row for each cache break: a request whose cache read fell short of P by more than 1,024 tokens and more
-- than 2%, P being the smaller of its prompt and the previous one in its window.
-- Needs: per-request ledgers in which the cache broke.
-- * request: the request's number
-- * context: its window
-- * cause: the provider's own word if it logged one. Else, where the requests were compared, what changed first
--   (model_change, tools_changed, system_changed, setting_change, messages_changed, rotation or withdrawal), or
--   with an unchanged prefix the provider's rule that applies, or provider_miss. Else the first that applies of
--   rotation, cleared (the whole conversation), withdrawal, model_change, setting_change, idle and restart (of the
--   client); else unexplained
-- * basis: diagnosed by the provider, proven by the requests, inferred from the log, or unexplained
-- * after_rotation: whether a rotation came just before; `usd_cache_breaks` leaves these out
-- * preceded_by: what came just before the request
-- * idle_s: seconds since the previous request ended
-- * cache_age_s: seconds since it began, which is when the cache's lifetime starts
-- * cache_lifetime_s: how long the provider keeps an unused cache
-- * prompt: the request's prompt
-- * previous_prompt: the previous one's
-- * cache_read: what it read from the cache
-- * tokens_lost: P less that
-- * usd: those tokens at the rate paid for the uncached prompt, less the read rate
-- * change: the kind of change that was proven, as in `prefix_changes`
-- * block: where it was
-- * kept: how deep the break went, inferred from token counts: nothing, the opening instructions, or a request
-- * kept_to_request: that request, the last whose whole prompt was still read
-- * began_utc: when the request began
-- * what: the change, or else the cause, in plain words
/* per run */
SELECT
    run, grade, request, context, cause, basis, after_rotation, preceded_by, idle_s, cache_lifetime_s, prompt,
    previous_prompt, cache_read, tokens_lost, usd, breaks.file, breaks.line, cache_age_s, change, block, kept, kept_to_request,
    epoch_ms(at_ms) AS began_utc,
    coalesce(words.what, if(cause = 'unexplained', 'the log shows no cause', replace(cause, '_', ' '))) AS what
FROM _explained_breaks AS breaks
JOIN (SELECT run, key, request, sequence FROM _call_order) USING (run, key)
JOIN _break_depths USING (run, key)
JOIN (SELECT run, grade, place FROM _runs) USING (run)
LEFT JOIN _cause_words AS words ON words.name = if(cause = 'rotation', cause, coalesce(change, cause))
ORDER BY place, sequence
