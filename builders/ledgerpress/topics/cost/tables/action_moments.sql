-- Where each row of `savings` would have saved most: up to ten moments, best first. A moment is a pause for cache_1h and
-- fresh_start, and else the first request that the action would have changed in a run.
-- Needs: a row in savings.
-- * client: as in savings
-- * action: as in savings
-- * when_utc: when the request began
-- * usd: what the requests that it changes from there cost
-- * usd_saving: what it would have saved on them. For cache_1h this leaves out the dearer writes of other requests
-- * what: what happened
WITH told AS (
    SELECT
        grade, client, action, run, place,
        epoch_ms(first.at_ms) AS when_utc,
        money(usd) AS usd,
        money(usd_saving) AS usd_saving,
        CASE action
            WHEN 'cache_1h' THEN if(
                count = 0,
                format('paid to keep {:,} tokens warm', first.prompt),
                format('resumed at {:,} tokens after {}', first.prompt, how_long(first.age_s))
            )
            -- Dates may cut a session between its pause and the requests that carried the history on.
            WHEN 'fresh_start' THEN if(
                count = 0,
                format('still carrying {:,} tokens, resumed before these dates', first.prompt),
                format('resumed at {:,} tokens after {}', first.prompt, how_long(first.age_s))
            )
            WHEN 'cache_5m' THEN 'one-hour writes from here on'
            WHEN 'cheaper_subagents' THEN 'sub-agents ran on ' || first.model || ' from here on'
            WHEN 'standard_speed' THEN if(count = 0, 'leaving fast mode lost the cache', 'fast mode on ' || first.model)
            ELSE format('the window was {}{:,} tokens', if(first.compacted, 'compacted to ', ''), first.prompt)
        END AS what,
        first.file,
        first.line
    FROM _moments
    SEMI JOIN savings USING (grade, client, action, scenario)
    JOIN (SELECT run, place FROM _runs) USING (run)
    UNION ALL
    SELECT
        grade, client, action, run, place, began_utc, usd, usd_net,
        format('{:,} tokens paid for again{}', tokens_lost, coalesce(', after a change to ' || if(action LIKE 'tool%', coalesce('the tool ' || tool, block), block), '')), file, line
    FROM _avoidable_breaks
    SEMI JOIN savings USING (grade, client, action)
    WHERE usd_net > 0
)

SELECT * EXCLUDE (place)
FROM told
QUALIFY row_number() OVER (PARTITION BY grade, client, action ORDER BY usd_saving DESC, place, when_utc, file, line) <= 10
ORDER BY grade, client, action, usd_saving DESC, place, when_utc, file, line
