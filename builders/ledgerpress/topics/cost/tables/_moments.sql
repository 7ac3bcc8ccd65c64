-- Each moment at which a row of `_action_runs` would have saved money, as `action_moments` tells them apart.
/* per run */
SELECT
    grade, client, action, scenario, run,
    arg_min({'at_ms': at_ms, 'age_s': cache_age_s, 'prompt': prompt, 'model': model, 'file': file, 'line': line,
        'compacted': auto_compacted}, (at_ms, context, nth)) AS first,
    sum(parts.count)::BIGINT AS count,
    sum(parts.usd) AS usd,
    sum(parts.usd_saving) AS usd_saving
FROM _action_runs
JOIN _what_if_parts AS parts USING (run, scenario)
WHERE (with_subagents OR NOT subagent) AND (moment IS NOT NULL OR action <> 'cache_1h')
GROUP BY grade, client, action, scenario, run, moment, if(action = 'cache_1h', context, NULL)
HAVING sum(parts.usd_saving) > 0
