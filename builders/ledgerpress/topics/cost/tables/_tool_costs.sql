-- One row for each tool result, with an estimate of what it cost: its tokens, at four bytes each and 1,500 for an
-- image, entered the next prompt uncached and were then read from the cache by every request until they left the window.
-- A result that a fork `copied` has a row there too, for the fork's own requests that carried it on, and is dated by the first.
-- `usd_carried` is the part of the requests that have a price. Any other makes `usd` unknown.
-- Names are hashed, because numbers sort and join several times faster.
WITH talk AS MATERIALIZED (
    SELECT run, context, position, model, cache_read, read_rate, card_read_rate, uncached_rate
    FROM _priced
    WHERE kind = 'conversation' AND has_tokens
),

-- Most runs have one window, and are spared the sorting.
placed AS MATERIALIZED (
    FROM talk ANTI JOIN _stretches USING (run) WHERE context = 'main'
    UNION ALL
    SELECT talk.* REPLACE (in_line(stretch, position) AS position)
    FROM talk
    SEMI JOIN _stretches USING (run)
    ASOF JOIN _stretches AS own ON own.run = talk.run AND own.context = talk.context AND position >= from_position
),

models AS (
    SELECT run, model, max(read_rate) AS usual_rate, max(max(cache_read)) OVER (PARTITION BY run) > 0 AS caches
    FROM placed
    GROUP BY run, model
),

carried AS (
    SELECT
        name_id(placed.run) AS run_id,
        position,
        -- Where nothing is ever cached, carrying a token costs as much as sending it.
        coalesce(if(caches, coalesce(read_rate, card_read_rate), uncached_rate), usual_rate) AS carry_rate,
        uncached_rate
    FROM placed
    JOIN models ON models.run = placed.run AND models.model IS NOT DISTINCT FROM placed.model
),

-- Of requests at one position, the cheapest stands for all.
running AS (
    SELECT
        run_id,
        position,
        money(coalesce(uncached_rate, carry_rate)) AS entry_rate,
        money(carry_rate) AS carry_rate,
        sum(money(coalesce(carry_rate, 0))) OVER so_far AS carried_rate,
        row_number() OVER so_far AS requests,
        count(carry_rate) OVER so_far AS priced_requests
    FROM carried
    WINDOW so_far AS (
        PARTITION BY run_id ORDER BY position, carried.carry_rate DESC NULLS FIRST, uncached_rate DESC NULLS FIRST
        ROWS UNBOUNDED PRECEDING
    )
    QUALIFY lead(position) OVER so_far IS DISTINCT FROM position
),

spans AS (
    SELECT
        span.result_id,
        last.requests - first.requests + 1 AS requests,
        first.carry_rate IS NOT NULL AND last.requests - first.requests = last.priced_requests - first.priced_requests AS is_priced,
        last.carried_rate - first.carried_rate + coalesce(first.carry_rate, 0) AS carried_rate,
        coalesce(first.entry_rate - first.carry_rate, 0) AS entry_premium,
        first.position
    FROM _visible_spans AS span
    ASOF JOIN running AS first
        ON first.run_id = span.run_id AND span.from_position <= first.position
    ASOF JOIN running AS last
        ON last.run_id = span.run_id AND span.until_position > last.position
    WHERE last.position >= first.position
),

rates AS (
    SELECT result_id, sum(requests)::BIGINT AS requests, bool_and(is_priced) AS is_priced, sum(carried_rate) AS rate,
        arg_min(entry_premium, position) AS entry_premium
    FROM spans
    GROUP BY result_id
),

returned AS NOT MATERIALIZED (
    SELECT * REPLACE (size_bytes + coalesce(attached_bytes, 0) AS size_bytes) FROM log_messages WHERE role = 'tool_result'
),

subagents AS (SELECT DISTINCT run, context, agent FROM _stretches WHERE agent <> 'main'),

-- Only results whose text occurs twice need putting in order. What one agent was given, another never saw.
repeats AS (
    SELECT run, key
    FROM returned
    SEMI JOIN (SELECT hash(run, digest) AS text_id FROM returned GROUP BY ALL HAVING count(*) > 1) ON text_id = hash(run, digest)
    LEFT JOIN subagents USING (run, context)
    QUALIFY row_number() OVER (PARTITION BY run, agent, digest ORDER BY at_ms, position, context, key) > 1
),

results AS (
    SELECT
        result.* REPLACE (coalesce(result.tool, calls.tool) AS tool),
        CASE
            WHEN result.copied THEN false
            WHEN media > 0 THEN repeats.key IS NOT NULL
            WHEN size_bytes = 0 THEN false
            -- Clients put a few words in place of silence, such as "(no output)", and acknowledge each change alike.
            WHEN size_bytes < 100 AND regexp_matches(coalesce(result.tool, calls.tool), '(?i)bash|shell|^exec|grep|glob') THEN false
            WHEN size_bytes < 1000 AND regexp_matches(coalesce(result.tool, calls.tool), '(?i)edit|write|patch|update') THEN false
            WHEN digest IS NOT NULL THEN repeats.key IS NOT NULL
        END AS repeat
    FROM returned AS result
    LEFT JOIN log_tool_calls AS calls ON calls.run = result.run AND calls.key = result.call
    LEFT JOIN repeats ON repeats.run = result.run AND repeats.key = result.key
)

SELECT
    results.run,
    results.key,
    results.call,
    results.context,
    results.position,
    if(results.copied, first_ms, results.at_ms) AS at_ms,
    tool,
    size_bytes,
    (size_bytes + 3) // 4 + 1500 * coalesce(media, 0) AS tokens,
    coalesce(rates.requests, 0) AS requests,
    CASE WHEN is_priced OR rate > 0 THEN money(tokens * (rate + if(results.copied, 0, entry_premium))) END AS usd_carried,
    CASE
        WHEN rates.result_id IS NOT NULL THEN if(is_priced, usd_carried, NULL)
        -- No request carried it. In a run that counts no tokens, none could be seen to.
        WHEN results.run IN (SELECT run FROM _call_counts WHERE kind = 'conversation' AND has_tokens) THEN money(0)
    END AS usd,
    repeat,
    -- Confirmations and errors are alike without anything having been fetched twice.
    repeat AND (size_bytes >= 1000 OR media IS NOT NULL) AND coalesce(results.status, 'ok') = 'ok' AS fetched_again,
    results.copied,
    results.file,
    results.line
FROM results
LEFT JOIN rates ON result_id = event_id(results.run, results.key)
LEFT JOIN (SELECT run, min(first_ms) AS first_ms FROM _request_sums GROUP BY run) AS own ON own.run = results.run
WHERE NOT results.copied OR rates.result_id IS NOT NULL
