-- How much of what it could have read a request may miss before it counts as a cache break.
CREATE MACRO cache_slack(tokens) AS greatest(1024, 0.02 * tokens);

-- The tokens that a request could have read from the cache and did not, if they are more than the slack.
CREATE MACRO tokens_short(read, readable) AS CASE WHEN read < readable - cache_slack(readable) THEN readable - read END;

-- Orders all the calls of a window, though turns and side calls are ranked apart. At one position, turns come first.
CREATE MACRO nth_call(pos, rank, is_turn) AS (pos << 22) + if(is_turn, 0, 1 << 21) + rank;

-- The end of a prompt that is never cached: what follows its last mark, or less than one of OpenAI's steps.
CREATE MACRO cache_tail() AS 128;

-- Of a row of `_cause_words`: whether it is most likely a ready-made client's own doing, which its user cannot spare.
CREATE MACRO is_clients_doing(client, words) AS words.in_code AND coalesce(client IN ('claude-code', 'codex', 'opencode', 'pi'), false);

CREATE MACRO fix_line(client, words) AS
    if(is_clients_doing(client, words), 'Fix, unless the client itself does this: ', 'Fix: ') || words.fix;

-- Of a row of `_arrivals`. Another model, a restart and a clear are causes of their own.
CREATE MACRO changes_a_setting(event, detail) AS event = 'setting' AND detail NOT IN ('model', 'restart', 'clear');
