-- What could not be read, had to be assumed, or makes a total less than certain.
-- Needs: something to remark on.
-- * kind: damage, incomplete, torn, unrecognised, conflict, pooled, unpriced, price_change, unreconciled, floor, estimate, hidden,
--   inherited, quiz, model_labelled or assumption
-- * message: what it is, and what to do
WITH all_notices AS (
    SELECT kind, run, file, line, message FROM log_notices WHERE kind <> 'assumption'
    UNION ALL BY NAME
    SELECT
        kind, arg_min(run, (file, line)) AS run, min(file) AS file, arg_min(line, (file, line)) AS line,
        message || if(count(*) > 1, format(' (and in {})', how_many(count(*) - 1, 'more place', 'more places')), '') AS message
    FROM log_notices AS assumed
    WHERE kind = 'assumption'
    GROUP BY kind, assumed.message
    UNION ALL BY NAME
    SELECT 'damage' AS kind, file, 'cannot be opened, so any spend in it is left out; check its permissions, and that it is whole' AS message FROM _unreadable
    UNION ALL BY NAME
    SELECT 'unrecognised' AS kind, file, 'not in a known format, so not read' AS message FROM _files WHERE NOT recognised
    UNION ALL BY NAME
    SELECT 'conflict' AS kind, run, file,
        'left out: there is better evidence of this run than ' || if(converted, 'this trajectory', 'these ' || grade || ' totals') AS message
    FROM _outranked
    UNION ALL BY NAME
    SELECT
        'conflict' AS kind, run, file, min(line) AS line,
        format('{} the key but not the size of one in {}, and counted once; give each run an id of its own',
            how_many(count(*), 'request has', 'requests have'), other_file) AS message
    FROM _conflicts
    GROUP BY run, file, other_file
    UNION ALL BY NAME
    SELECT 'pooled' AS kind, message FROM _mixed_arms
    UNION ALL BY NAME
    FROM _price_notices
    UNION ALL BY NAME
    SELECT
        'unpriced' AS kind,
        format('{} no `usd`, so only a floor is known; give it, or the tokens with `usd_out_of_band` and `long_context_requests` even if those are 0',
            how_many(count(*), 'run''s totals have', 'runs'' totals have')) AS message
    FROM _stated_bills
    WHERE usd IS NULL AND usd_priced IS NOT NULL
    HAVING count(*) > 0
    UNION ALL BY NAME
    SELECT
        'unreconciled' AS kind,
        format('{} a recorded cost that differs from the rate card''s, by ${:.6f} in all; the recorded cost is used, and the requests table shows both',
            how_many(sum(unreconciled_requests), 'request has', 'requests have'), sum(usd_difference)::DOUBLE) AS message
    FROM _run_bills
    WHERE unreconciled_requests > 0
    GROUP BY grade
    UNION ALL BY NAME
    SELECT
        'floor' AS kind,
        format('the {} totals are a floor: ', grade) || if(
            unmetered > 0,
            how_many(unmetered, 'attempt or compaction is', 'attempts and compactions are') || ' unmetered, with neither tokens nor cost',
            'some calls or counts are missing from the logs, or cannot be read'
        ) AS message
    FROM totals
    -- Unpriced requests and hidden spend have notices of their own.
    WHERE is_floor AND (unmetered > 0 OR (
        coalesce(unpriced_requests, 0) = 0 AND grade NOT IN (SELECT grade FROM client_totals WHERE tokens_hidden > 0)
    ))
    UNION ALL BY NAME
    SELECT
        'estimate' AS kind,
        format('replies were logged with placeholder output counts; their size suggests about {} more{}, an estimate that is beside the bill and not in it',
            how_many(output_missing, 'output token', 'output tokens'),
            coalesce(format(' (${:,.2f}{})', usd_output_missing::DOUBLE, if(unpriced_requests > 0, ' for those with a price', '')), '')) AS message
    FROM totals
    WHERE output_missing > 0
    UNION ALL BY NAME
    SELECT
        'hidden' AS kind,
        format('the client''s own totals hold {} that no request itemises{}; see the client_totals table',
            how_many(sum(tokens_hidden), 'token', 'tokens'),
            coalesce(format(' (${:.6f}, beside the bill and not in it)', total(usd_hidden)::DOUBLE), '')) AS message
    FROM client_totals
    WHERE tokens_hidden > 0
    GROUP BY grade
    UNION ALL BY NAME
    SELECT
        'inherited' AS kind,
        how_many(inherited_requests, 'request is', 'requests are')
        || ' inherited: copied by a fork from a session that is not in the evidence, and counted here'
        || if(inherited_requests = requests, format('. The {} evidence has no request of its own', grade), '') AS message
    FROM totals
    WHERE inherited_requests > 0
    UNION ALL BY NAME
    SELECT
        'quiz' AS kind, min(file) AS file,
        CASE
            WHEN run IN (SELECT run FROM _graded_runs)
            THEN format('{} answered a quiz afterwards, from windows rebuilt {}; what that cost is in no bill, but in the quiz_costs table',
                model, if(bool_or(len(gaps) > 0), 'in part', 'from the evidence'))
            WHEN run IN (SELECT run FROM _runs) THEN 'a quiz without its session, whose bill is unknown; add the session''s log'
            ELSE 'a quiz of a session that is not in the evidence, so it is not counted; add the session''s log'
        END AS message
    FROM log_sittings
    GROUP BY run, model
    UNION ALL BY NAME
    SELECT
        'model_labelled' AS kind,
        format('{} model-labelled, by {}, and {} no verdict; only the columns named model_labelled rest on them',
            how_many(count(agrees), 'verdict on paraphrase is', 'verdicts on paraphrase are'), model,
            how_many(count(*) - count(agrees), 'reply was', 'replies were')) AS message
    FROM log_verdicts
    GROUP BY model
)

SELECT kind, run, file, line, message
FROM all_notices
ORDER BY
    list_position(['damage', 'incomplete', 'conflict', 'pooled', 'unpriced', 'price_change', 'unreconciled', 'floor', 'estimate', 'hidden', 'inherited', 'torn', 'assumption'], kind) NULLS LAST,
    file, line, message, run
