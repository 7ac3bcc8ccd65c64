-- One row for each run and tool: what its results cost to send and then to carry in the window. No log counts
-- a result's tokens, so they are estimated at four bytes each, and at 1,500 for an image or a file; the rates are those that were paid. It leaves
-- out cache breaks and the output tokens of the calls, and so does not add up to the bill.
-- Needs: logs with tool results.
-- * tool: the tool's name
-- * results: how many results it returned
-- * size_bytes: the size of their text in UTF-8, with the instructions that a skill loaded
-- * tokens_estimated: that and their images in tokens
-- * usd_estimated: what they cost, and in a fork also what it paid to carry those that it copied
SELECT
    run,
    grade,
    tool,
    count_if(NOT copied)::BIGINT AS results,
    total(if(copied, 0, size_bytes))::BIGINT AS size_bytes,
    total(if(copied, 0, tokens))::BIGINT AS tokens_estimated,
    total(usd) AS usd_estimated
FROM _tool_costs
JOIN _runs USING (run)
GROUP BY run, grade, tool, place
ORDER BY place, usd_estimated DESC NULLS LAST, tool
