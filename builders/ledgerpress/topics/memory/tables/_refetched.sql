-- Each tool result that brought back what a rotation had dropped. It has no time of its own, so under a filter it
-- follows `_tool_costs`: the results inside the dates, carried to their end.
SELECT audits.run, rotation_key, usd
FROM (SELECT run, key AS rotation_key, unnest(refetches) AS result FROM _audits) AS audits
JOIN _tool_costs AS costs ON costs.run = audits.run AND costs.key = audits.result AND NOT copied
