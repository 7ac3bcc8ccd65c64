-- How much of what it could have read a request may miss before it counts as a cache break.
CREATE MACRO cache_slack(tokens) AS greatest(1024, 0.02 * tokens);

-- The tokens that a row of `_turns` could have read from the cache and did not, if that makes a break.
CREATE MACRO tokens_missed(turn) AS CASE
    WHEN turn.comparable
        AND turn.cache_read < least(turn.prompt, turn.previous_prompt) - cache_slack(least(turn.prompt, turn.previous_prompt))
        THEN least(turn.prompt, turn.previous_prompt) - turn.cache_read
END;

-- Orders all the calls of a window, though turns and side calls are ranked apart. At one position, turns come first.
CREATE MACRO nth_call(pos, rank, is_turn) AS (pos << 22) + if(is_turn, 0, 1 << 21) + rank;

-- The end of a prompt that is never cached: what follows its last mark, or less than one of OpenAI's steps.
CREATE MACRO cache_tail() AS 128;
