-- One row for each repeat that `rereads` counts, the dearest of each run first.
-- Needs: logs with a tool result that is identical to an earlier one.
-- * tool: the tool that returned it again
-- * size_bytes: its size in UTF-8
-- * tokens_estimated: that in tokens
-- * usd_estimated: what it cost to send and then to carry, estimated as in `tool_costs`
SELECT run, grade, tool, size_bytes, tokens AS tokens_estimated, usd AS usd_estimated, file, line
FROM _tool_costs
JOIN (SELECT run, grade, place FROM _runs) USING (run)
WHERE repeat
ORDER BY place, usd DESC NULLS LAST, file, line, key
