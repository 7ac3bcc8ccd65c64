-- The models of the requests that have no price, the most used first.
SELECT grade, model
FROM _request_sums
JOIN (SELECT run, grade FROM _runs) USING (run)
WHERE has_tokens AND unpriced AND model IS NOT NULL
GROUP BY ALL
ORDER BY sum(requests) DESC, model
