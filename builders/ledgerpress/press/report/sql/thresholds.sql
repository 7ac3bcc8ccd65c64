-- The thresholds that could be advised. Dollars are rounded as in `savings`.
SELECT grade, client, action, scenario, count, money(usd_saving) AS usd_saving
FROM _options
WHERE action IN ('compact', 'under_tier')
