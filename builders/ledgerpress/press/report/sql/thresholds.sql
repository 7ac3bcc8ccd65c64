-- The thresholds that could be advised. Dollars are rounded as in `savings`.
SELECT grade, client, action, scenario, threshold_tokens, count, goes_both_ways, money(usd_saving) AS usd_saving, least_usd
FROM _options
WHERE action IN ('compact', 'under_tier')
ORDER BY threshold_tokens, scenario
