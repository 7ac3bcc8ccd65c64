-- The scenarios that each client's user can bring about, run by run, with the setting that does it.
/* per run */
WITH usable AS (
    SELECT runs.*, action_of(scenario) AS action, setting, reserve_tokens
    FROM _what_if_runs AS runs
    JOIN _settings AS settings
        ON settings.action = replace(action_of(scenario), 'under_tier', 'compact')
        AND settings.client IS NOT DISTINCT FROM if(runs.client IN (SELECT client FROM _settings), runs.client, NULL)
    -- Claude Code's setting is for the main conversation. Sub-agents, which seldom pause, keep their own lifetime.
    WHERE NOT (runs.client = 'claude-code' AND scenario LIKE 'cache%' AND subagent)
)

SELECT
    grade, client, action, scenario, setting, reserve_tokens, run,
    min(threshold_tokens) AS threshold_tokens,
    sum(count) AS count,
    sum(tokens_spared)::BIGINT AS tokens_spared,
    total(usd_saving) AS usd_saving,
    sum(usd_far_from_tier) AS usd_far_from_tier,
    bool_and(exact) AS exact,
    arg_max(used, (usd, used)) AS used,
    flatten(list(models)) AS models,
    flatten(list(agent_types)) AS agent_types,
    sum(usd) AS usd,
    bool_or(subagent) AS with_subagents
FROM usable
GROUP BY grade, client, action, scenario, setting, reserve_tokens, run
