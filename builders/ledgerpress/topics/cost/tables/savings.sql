-- The changes that would have paid, largest first within each grade: one row for each client and action that its user
-- can take. The saving is net of the runs that would have cost more. Rows overlap, so they do not add up.
-- Needs: per-request ledgers in which some change would have saved money.
-- * client: whose setting it is
-- * action: cache_1h, cache_5m, compact, under_tier, cheaper_subagents, standard_speed or fresh_start; or the proven
--   cause of cache breaks that could have been spared, as in `cache_breaks`
-- * title: what to do
-- * usd_saving: how much less the client's runs would have cost
-- * share: that over the bill, as far as it has a price
-- * basis: exact or estimate, as in what_if
-- * estimated: whether it is an estimate
-- * setting: what to set or type in that client
-- * advice: why it pays
-- * assumes: what the replay takes for granted
-- * scenario: the rows of what_if that it rests on
-- * count: as in what_if
-- * runs: the runs that it changes
-- * runs_dearer: those of them that would have cost more
-- * see_table: the table with the evidence
-- * runs_since: the client's priced runs that began after the last one that it changes or that outgrew its threshold,
--   and for a lifetime only those that already have it; null for proven breaks. A run that already compacts near a threshold does not count as changed by it
WITH best AS (
    FROM _options
    -- A client has one lifetime and one threshold. Of equals that spare compactions, the lowest may be the one in use.
    QUALIFY row_number() OVER (
        PARTITION BY grade, client, if(action LIKE 'cache%', 'cache', action)
        ORDER BY usd_saving DESC, if(count < 0, threshold_tokens, 0) DESC, scenario
    ) = 1
),

filled AS (
    SELECT
        *,
        len([opening FOR opening IN openings IF threshold_tokens < opening.least_threshold_tokens]) AS cramped_runs,
        -- A reseller puts the maker before the model, Bedrock the region too, and these write its version with a point.
        regexp_extract(used.model, '.*/|^(\w+\.)?anthropic\.') || if(
            used.provider IN ('openrouter', 'vercel', 'github-copilot'), regexp_replace(used.cheaper, '(\d)-(\d)$', '\1.\2'), used.cheaper
        ) AS cheaper_as_sold,
        CASE client WHEN 'gemini-cli' THEN ['generalist', 'codebase_investigator'] WHEN 'opencode' THEN ['general', 'explore'] END
            AS usual_agents,
        [name FOR name IN agent_types IF NOT list_contains(usual_agents, name)] AS other_agents,
        -- One pass fills the blanks, so that a name from a log is never taken for one.
        list_transform(string_split(setting, '; '), lambda place: list_transform(
            CASE
                WHEN contains(place, '<model') THEN models
                WHEN contains(place, '<agent>') THEN [{'agent': name} FOR name IN list_concat(usual_agents, other_agents)]
                ELSE [NULL]
            END,
            lambda served: array_to_string(list_transform(regexp_split_to_array(place, '[<>]'), lambda part: CASE part
                WHEN 'tokens' THEN greatest(coalesce(served.tokens, threshold_tokens) + reserve_tokens, if(client = 'claude-code', 100000, 0))::VARCHAR
                WHEN 'reserve' THEN reserve_tokens::VARCHAR
                WHEN 'share' THEN round(threshold_tokens / 1048576, 3)::VARCHAR
                WHEN 'cheaper' THEN used.cheaper
                WHEN 'route' THEN to_json(coalesce(used.provider, 'PROVIDER') || '/' || cheaper_as_sold)::VARCHAR
                WHEN 'provider' THEN to_json(coalesce(served.provider, 'PROVIDER'))::VARCHAR
                WHEN 'agent' THEN to_json(served.agent)::VARCHAR
                WHEN 'model' THEN to_json(served.model)::VARCHAR
                WHEN 'model_route' THEN to_json(coalesce(served.provider, 'PROVIDER') || '/' || served.model)::VARCHAR
                ELSE part
            END), '')
        )) AS for_each_place
    FROM best
),

begun AS (
    SELECT
        grade, client,
        list({'ms': started_ms, 'peak': peak_prompt, 'priced': usd_priced > 0 AND unpriced_requests = 0, 'cached': has_lifetime}) AS starts
    FROM _runs
    JOIN (SELECT run, peak_prompt, usd_priced, unpriced_requests FROM _run_bills) USING (run)
    LEFT JOIN (SELECT DISTINCT run, true AS has_lifetime FROM _action_runs WHERE action LIKE 'cache%') USING (run)
    WHERE itemised
    GROUP BY ALL
),

-- What the user must check in a setting, which the logs do not show.
remarks (of_client, of_setting, remark) AS (
    VALUES
    ('claude-code', 'cheaper_subagents', 'The second variable also moves Explore, Plan and agents that name a model.'),
    ('claude-code', 'standard_speed', 'Or turn it off with /fast before a session begins.'),
    ('codex', 'standard_speed', 'Replace any service_tier that is there already, in a profile too. A thread that is resumed keeps its speed.'),
    ('codex', 'cheaper_subagents', 'An agent that is spawned with a model named keeps that one. Reviews are not counted: review_model sets theirs.'),
    ('gemini-cli', 'compact', 'A single task that outgrows it would be compacted at every step, at a loss.'),
    ('gemini-cli', 'cheaper_subagents', 'Add any agents of your own.'),
    ('gemini-cli', 'other_agents', 'Add any other agents of your own.'),
    ('pi', 'compact', 'Near the threshold, a reply has room for about 28,000 tokens.'),
    ('pi', 'standard_speed', 'Change it wherever you chose it: /model, --model or settings.json. A session that is resumed keeps its model.'),
    ('opencode', 'standard_speed', 'Change it wherever you chose it: /models, opencode.json or an agent''s own file. A session that is resumed keeps its model.'),
    ('opencode', 'compact', 'Keep a model''s own output limit if that is lower.'),
    ('opencode', 'other_agents', 'If an agent''s Markdown file names a model, change it there. Spell it as `opencode models` does.'),
    ('opencode', 'cheaper_subagents', 'Add any agents of your own, and spell the model as `opencode models` does.')
)

SELECT
    grade,
    client,
    action,
    CASE action
        WHEN 'cache_1h' THEN 'Keep the cache for an hour'
        WHEN 'cache_5m' THEN 'Keep the cache for five minutes, not an hour'
        WHEN 'compact' THEN format('Compact at about {:,} tokens', threshold_tokens)
        WHEN 'under_tier' THEN format('Stay under the price tier: compact at about {:,} tokens', threshold_tokens)
        WHEN 'cheaper_subagents' THEN 'Run sub-agents on ' || used.cheaper
        WHEN 'standard_speed' THEN 'Run at standard speed, not in fast mode'
        WHEN 'fresh_start' THEN 'Start afresh instead of resuming a large, cold session'
    END AS title,
    money(usd_saving) AS usd_saving,
    share(usd_saving, totals.usd_priced) AS share,
    if(exact, 'exact', 'estimate') AS basis,
    NOT exact AS estimated,
    -- A setting that names its model or agent is some JSON, and then the file that it goes in.
    array_to_string(list_transform(for_each_place, lambda for_each_model: list_reduce(for_each_model, lambda so_far, next:
        json_merge_patch(regexp_extract(so_far, '.*\}'), regexp_extract(next, '.*\}'))::VARCHAR || regexp_extract(next, '[^}]*$')
    )), ', and ') AS setting,
    CASE action
        WHEN 'cache_1h' THEN 'Writes cost more, but the cache ' || if(count = 0, 'no longer needs warming.',
            format('outlasts {}.', how_many(count, 'pause', 'pauses')))
        WHEN 'cache_5m' THEN 'Writes cost less' || if(count = 0, ', and no pause needed the hour.',
            format(', which outweighs the cache lost in {}.', how_many(count, 'pause', 'pauses')))
        WHEN 'cheaper_subagents' THEN format('{} repriced.', how_many(count, 'request is', 'requests are'))
        WHEN 'standard_speed' THEN if(count = 0, 'Leaving fast mode lost the cache.',
            format('{} paid extra for speed. Without it, replies take longer.', how_many(count, 'request', 'requests')))
        WHEN 'fresh_start' THEN if(
            count = 0,
            'A history that was resumed before these dates was still being carried.',
            format('After over an hour away, {} paid to cache the whole history again, and then carried it.',
                how_many(count, 'message', 'messages'))
        ) || ' Do this when the next message begins new work.'
        ELSE if(action = 'under_tier', 'Above the tier the whole request is repriced. ', '') || CASE
            WHEN goes_both_ways AND mostly_smaller THEN 'It pays mostly by smaller prompts, though some sessions would compact less often.'
            WHEN goes_both_ways THEN 'It pays mostly by fewer summaries, though some sessions would compact more often.'
            WHEN count > 0 THEN format('Smaller prompts outweigh {} and the caches rebuilt.', how_many(count, 'more summary', 'more summaries'))
            WHEN count < 0 AND mostly_smaller THEN 'Prompts are smaller, and it takes no more summaries.'
            WHEN count < 0 THEN format('Larger prompts cost less than {} and the caches rebuilt.', how_many(-count, 'summary', 'summaries'))
            ELSE 'It takes no more summaries.'
        END
    END
        || if(usd_lost_elsewhere >= 0.005, format(' It is net of ${:.2f} that other models would lose.', usd_lost_elsewhere::DOUBLE), '')
        || CASE
            WHEN cramped_runs > 0 THEN format(
                ' Session {} opened at {:,} tokens{}. If that was instructions and tools, leave this unset in such a project, '
                || 'where it would compact over and over.', openings[1].label, openings[1].tokens,
                if(cramped_runs > 1, format(', and {:,} more at {:,} or over', cramped_runs - 1, openings[cramped_runs].tokens), '')
            )
            WHEN action = 'compact' AND usual.least_threshold_tokens > least_advised_tokens() THEN format(
                ' Sessions have opened at about {:,} tokens, so a threshold under {:,} is not advised.',
                usual.tokens, usual.least_threshold_tokens
            )
            ELSE ''
        END
        || if(action = 'under_tier' AND bool_or(action = 'compact') OVER (PARTITION BY grade, client),
            ' This and the other threshold are alternatives.', '')
        || coalesce(' ' || remark, '') AS advice,
    assumes,
    scenario,
    count,
    filled.runs,
    runs_dearer,
    if(action = 'compact', 'compaction_curve', 'what_if') AS see_table,
    len([
        later FOR later IN starts
        IF later.ms > last_needed_ms AND later.priced AND (action NOT LIKE 'cache%' OR later.cached)
    ]) AS runs_since
FROM (
    SELECT
        *,
        -- A window that outgrew the threshold shows that it was not set, even where it could not be replayed.
        greatest(last_started_ms, list_max([one.ms FOR one IN starts IF one.peak > most_overshoot() * threshold_tokens])) AS last_needed_ms
    FROM filled
    JOIN begun USING (grade, client)
) AS filled
LEFT JOIN remarks ON of_client = client AND of_setting = if(len(other_agents) > 0, 'other_agents', replace(action, 'under_tier', 'compact'))
JOIN _assumptions USING (action)
JOIN totals USING (grade)
UNION ALL BY NAME
SELECT
    grade,
    client,
    action,
    'Spare the cache breaks where ' || what AS title,
    money(sum(usd_net)) AS usd_saving,
    share(sum(usd_net), any_value(totals.usd_priced)) AS share,
    'estimate' AS basis,
    true AS estimated,
    fix AS setting,
    format('The requests prove it: {} paid for {:,} tokens again.', how_many(count(*), 'break', 'breaks'), sum(tokens_lost)::BIGINT)
        || if(sum(usd_to_spare) >= 0.005, format(' It is net of ${:.2f} for carrying the tools in more requests.', sum(usd_to_spare)::DOUBLE), '')
        AS advice,
    'It assumes that those tokens would otherwise have been read from the cache.' AS assumes,
    count(*) AS count,
    count(DISTINCT run) AS runs,
    count(DISTINCT run) FILTER (usd_net_in_run < 0) AS runs_dearer,
    'cache_breaks' AS see_table
FROM (SELECT *, sum(usd_net) OVER (PARTITION BY run, action) AS usd_net_in_run FROM _avoidable_breaks)
JOIN (SELECT grade, usd_priced FROM totals) AS totals USING (grade)
GROUP BY grade, client, action, what, fix
HAVING sum(usd_net) >= 0.01
ORDER BY grade, usd_saving DESC, client, action
