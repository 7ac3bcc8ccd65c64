-- The calls that a run owns and that are not in `_turns`, under the same hashed names.
SELECT
    event_id(run, key) AS call_id, window_id(run, context) AS window_id, price_id(calls) AS price_id,
    kind, position, at_ms, ended_ms, summed, has_tokens,
    input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
    nth_call(position, row_number() OVER (PARTITION BY window_id ORDER BY position, at_ms NULLS FIRST, call_id), false) AS nth
FROM _calls AS calls
WHERE NOT copied AND (kind = 'conversation' AND prompt > 0) IS NOT true
