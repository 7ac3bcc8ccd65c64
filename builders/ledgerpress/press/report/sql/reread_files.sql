-- Each result that was fetched again and had not changed, with what its call says of a file.
SELECT run, grade, project, address, arguments, folder, coalesce(usd, usd_carried) AS usd
FROM (SELECT run, call AS key, usd, usd_carried FROM _tool_costs WHERE fetched_again)
JOIN (SELECT run, key, address, arguments, folder FROM log_tool_calls) USING (run, key)
JOIN (SELECT run, grade FROM _runs) USING (run)
LEFT JOIN (SELECT run, project FROM log_descriptions) USING (run)
