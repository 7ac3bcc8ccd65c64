-- One row for each total that a client keeps of its own, set against the requests that it itemises. What is
-- left over, such as calls that name a session, is hidden spend.
-- Needs: a client that keeps its own total, such as Claude Code or OpenCode.
-- * context: the window that the total covers; null for the whole run
-- * model: the model that it covers; null for all
-- * tokens_client: all tokens, by the client's total
-- * tokens_itemised: all tokens in the requests that it covers
-- * tokens_hidden: the difference; negative if the total lacks some of them, as when it was written before the last
-- * input_fresh_hidden: the difference in fresh input
-- * cache_read_hidden: the difference in cache reads
-- * cache_write_hidden: the difference in cache writes
-- * output_hidden: the difference in output
-- * usd_client: the client's own figure for the whole
-- * usd_hidden: that less the itemised requests, by the client's figures where it gives them
/* per run */ /* empty without log_client_totals */
WITH itemised AS (
    SELECT
        kept.run,
        kept.context,
        kept.model,
        coalesce(sum(calls.input_fresh), 0) AS input_fresh,
        coalesce(sum(calls.cache_read), 0) AS cache_read,
        coalesce(sum(calls.cache_write), 0) AS cache_write,
        coalesce(sum(calls.output), 0) AS output,
        total(CASE WHEN calls.key IS NULL THEN 0 ELSE coalesce(calls.client_usd, priced.usd) END) AS usd
    FROM log_client_totals AS kept
    LEFT JOIN _calls AS calls
        ON calls.run = kept.run
        AND calls.metered
        AND (kept.context IS NULL OR calls.context = kept.context)
        AND (kept.model IS NULL OR calls.model = kept.model)
        AND (kept.includes_inherited OR NOT (calls.inherited OR calls.copied))
        AND (calls.at_ms < kept.from_ms OR calls.at_ms >= kept.until_ms) IS NOT true
    LEFT JOIN _priced AS priced ON priced.key = calls.key
    GROUP BY ALL
)

SELECT
    kept.run,
    runs.grade,
    kept.context,
    kept.model,
    kept.input_fresh + kept.cache_read + kept.cache_write + kept.output AS tokens_client,
    (itemised.input_fresh + itemised.cache_read + itemised.cache_write + itemised.output)::BIGINT AS tokens_itemised,
    tokens_client - tokens_itemised AS tokens_hidden,
    (kept.input_fresh - itemised.input_fresh)::BIGINT AS input_fresh_hidden,
    (kept.cache_read - itemised.cache_read)::BIGINT AS cache_read_hidden,
    (kept.cache_write - itemised.cache_write)::BIGINT AS cache_write_hidden,
    (kept.output - itemised.output)::BIGINT AS output_hidden,
    kept.usd AS usd_client,
    CASE
        WHEN tokens_hidden = 0 THEN money(0)
        WHEN tokens_hidden < 0 THEN NULL
        WHEN kept.usd > itemised.usd THEN kept.usd - itemised.usd
    END AS usd_hidden,
    kept.file,
    kept.line
FROM log_client_totals AS kept
JOIN itemised
    ON itemised.run = kept.run
    AND itemised.context IS NOT DISTINCT FROM kept.context
    AND itemised.model IS NOT DISTINCT FROM kept.model
JOIN _runs AS runs ON runs.run = kept.run
ORDER BY runs.place, kept.context NULLS FIRST, kept.model NULLS FIRST
