-- What each scenario would save in each run, in the main conversation and in sub-agents.
WITH doubted AS (
    SELECT run, bool_or(has_tokens AND (no_base OR NOT reconciled OR undated)) AS in_doubt FROM _request_sums GROUP BY run
)

SELECT
    run, grade, client, scenario, subagent,
    min(threshold_tokens) AS threshold_tokens,
    sum(count)::BIGINT AS count,
    sum(tokens_spared)::BIGINT AS tokens_spared,
    total(usd_saving) AS usd_saving,
    sum(_what_if_parts.usd_saving) FILTER (far_from_tier) AS usd_far_from_tier,
    bool_and(NOT guessed AND at_ms IS NOT NULL AND in_doubt IS NOT true) AS exact,
    arg_max({'model': model, 'provider': provider, 'cheaper': cheaper_model}, (usd, model, provider)) AS used,
    -- A limit is set only for a model that was seen to hold more.
    list(DISTINCT {'provider': provider, 'model': selected_model, 'tokens': threshold_tokens}) FILTER (passed_threshold) AS models,
    list(DISTINCT agent_type) FILTER (scenario = 'cheaper_subagents') AS agent_types,
    sum(usd) AS usd
FROM _what_if_parts
JOIN _runs USING (run)
LEFT JOIN doubted USING (run)
GROUP BY run, grade, client, scenario, subagent
