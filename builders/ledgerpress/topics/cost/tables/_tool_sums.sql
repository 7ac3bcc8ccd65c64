-- What each tool's results cost in each run, as `_tool_costs` estimates it.
/* per run */
SELECT
    run,
    tool,
    count_if(NOT copied)::BIGINT AS results,
    total(if(copied, 0, tokens))::BIGINT AS tokens,
    total(usd) AS usd,
    sum(coalesce(usd, usd_carried)) AS usd_priced,
    money(coalesce(sum(usd_carried) FILTER (by_subagent), 0)) AS usd_subagents
FROM _tool_costs
LEFT JOIN (SELECT DISTINCT run, context, true AS by_subagent FROM _stretches WHERE agent <> 'main') USING (run, context)
GROUP BY run, tool
