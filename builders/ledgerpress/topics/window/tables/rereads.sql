-- One row for each run: the reread tax, paid on tool results identical to one that the same agent had already
-- been given by any tool. A command or a search that printed next to nothing repeats nothing, nor does the
-- acknowledgement of an edit. Tokens and dollars are estimated as in
-- `tool_costs`.
-- Needs: logs with tool results.
-- * results: all tool results
-- * repeats: those that repeated an earlier one; unknown if some result has neither text nor a hash of it
-- * size_bytes: the size of all results
-- * repeat_bytes: the size of the repeats
-- * repeat_share: the second over the first
-- * tokens_estimated: the repeats in tokens
-- * usd_estimated: what the repeats cost
SELECT
    run,
    grade,
    count(*) AS results,
    any_value(again.results) AS repeats,
    total(costs.size_bytes)::BIGINT AS size_bytes,
    total(CASE WHEN repeat THEN costs.size_bytes WHEN NOT repeat THEN 0 END)::BIGINT AS repeat_bytes,
    share(repeat_bytes, total(costs.size_bytes)) AS repeat_share,
    total(CASE WHEN repeat THEN tokens WHEN NOT repeat THEN 0 END)::BIGINT AS tokens_estimated,
    any_value(again.usd) AS usd_estimated
FROM _tool_costs AS costs
JOIN _fetched_again AS again USING (run)
JOIN _runs USING (run)
WHERE NOT copied
GROUP BY run, grade, place
ORDER BY place
