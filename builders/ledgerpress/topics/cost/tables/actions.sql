-- Where the money leaks, in dollars, largest first within each grade. Each is what the thing cost, not what a change
-- would save: for that, and for the changes worth making, see `savings`. The items overlap, so they do not add up.
-- Where part of an item has no price, its title says so and its dollars are those of the rest.
-- Needs: priced requests with some avoidable cost.
-- * action: a stable name for the item
-- * title: what it is
-- * count: how often it happened
-- * usd: what it cost
-- * share: that over the bill, as far as it has a price
-- * estimated: whether the dollars rest on tokens estimated from bytes
-- * advice: what lies behind it
-- * see_table: the table with the evidence
WITH parts AS (
    SELECT grade, 'long_context' AS action, long_context_requests AS count, usd_surcharge AS usd FROM _run_bills
    UNION ALL
    SELECT grade, 'fast', requests, usd FROM _fast_costs JOIN (SELECT run, grade FROM _runs) USING (run)
    UNION ALL
    SELECT grade, 'out_of_band', out_of_band_requests, usd_out_of_band FROM _run_bills
    UNION ALL
    SELECT grade, 'hidden', NULL, usd_hidden FROM totals
    UNION ALL
    SELECT grade, 'rereads', results, usd FROM _fetched_again JOIN _runs USING (run)
    UNION ALL
    SELECT grade, 'refetches', refetches, usd FROM _refetches
    UNION ALL
    SELECT grade, leak_of(broken), 1, usd
    FROM _explained_breaks AS broken
    JOIN _runs USING (run)
),

items AS (
    SELECT
        grade,
        action,
        total(if(usd IS NULL, 0, count)) AS count,
        sum(usd) AS usd,
        count(usd) < count(*) AS is_floor
    FROM parts
    GROUP BY grade, action
),

wording (action, title, advice, see_table) AS (
    VALUES
    ('long_context', 'Long-context surcharge', 'Above the price tier the whole request is repriced.', 'window_trace'),
    ('fast', 'Surcharge for fast mode or priority service', 'The same tokens cost less at standard speed. Claude Code turns it off with /fast, and Codex takes it from service_tier in its config.toml.', 'requests'),
    ('out_of_band', 'Calls outside the conversation', 'Summaries and other side calls, some of which save more than they cost.', 'requests'),
    ('hidden', 'Spend that the client does not itemise', 'Titles and side questions leave no line in the log.', 'client_totals'),
    ('rereads', 'Tool results identical to an earlier one', 'Each copy is paid for by every request that carries it.', 'rereads'),
    ('refetches', 'Fetching again what a rotation dropped', 'Part of the price of compacting: a summary can name a file, but does not hold its contents.', 'compaction_audit'),
    ('breaks_rotation', 'Cache rebuilt after rotations', 'Part of the price of a smaller window.', 'cache_breaks'),
    ('breaks_cleared', 'Cache rebuilt after the conversation was cleared', 'Part of the price of starting afresh.', 'cache_breaks'),
    ('breaks_idle', 'Cache expired while idle', 'The pause outlasted the cache, so the prompt was paid for again.', 'cache_breaks'),
    ('breaks_pause', 'Cache lost in a pause of over an hour', 'No cause is logged, and no known lifetime had run out. A provider may drop a cache that goes unused.', 'cache_breaks'),
    ('breaks_restart', 'Cache lost on resuming a closed session', 'The cache had not expired. Some versions of a client rebuild the first message when they resume.', 'cache_breaks'),
    ('breaks_withdrawal', 'Cache lost to withdrawn reads', 'Withdrawing a result changes the prompt from that point on.', 'withdrawal_requests'),
    ('breaks_setting', 'Cache lost to a change of model, settings, tools or instructions', 'The larger the window at that moment, the more such a change costs.', 'cache_breaks'),
    ('breaks_diagnosed', 'Cache misses that the provider explains', 'The provider logged a cause for each.', 'cache_breaks'),
    ('breaks_rewrite', 'Cache lost to rewritten messages', 'Everything after the first changed block was paid for again.', 'prefix_changes'),
    ('breaks_provider', 'Cache missed though the prompt was unchanged', 'The requests were compared. Each break names the provider''s rule, if one applies.', 'cache_breaks'),
    ('breaks_user_turn', 'Cache lost on a new user message', 'No cause is logged. Some clients and models drop earlier thinking at each turn.', 'cache_break_rates'),
    ('breaks_unexplained', 'Other cache losses, with no logged cause', 'Only the requests themselves would show why: `ledgerpress record` keeps them.', 'cache_breaks')
)

SELECT
    grade,
    action,
    title || if(items.is_floor, ', as far as known', '') AS title,
    count::BIGINT AS count,
    money(items.usd) AS usd,
    share(items.usd, totals.usd_priced) AS share,
    action IN ('rereads', 'refetches') AS estimated,
    advice,
    see_table
FROM items
JOIN wording USING (action)
JOIN totals USING (grade)
WHERE items.usd > 0
ORDER BY grade, items.usd DESC, action
