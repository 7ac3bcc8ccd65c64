-- The bill in parts that add up to it. Each call, rotation and run of stated totals falls in just one.
-- The parts are periods, each from one of $starts_ms on; or models; or sets of $runs. $keys names them.
WITH facts AS (
    SELECT * RENAME (minute_ms AS at_ms) FROM _spend WHERE counts OR $by <> 'model'
    UNION ALL BY NAME
    SELECT
        run, started_ms AS at_ms, model, true AS counts, is_floor,
        COLUMNS('requests$|^(unmetered|input_fresh|cache_(read|write|breaks)|output|conversation_.*|peak_prompt|rotations)$'),
        COLUMNS('^usd(_base|_surcharge|_out_of_band|_cache_breaks|_priced)?$')
    FROM _run_bills
    SEMI JOIN (SELECT run FROM _runs WHERE NOT itemised) USING (run)
    UNION ALL BY NAME
    -- A session that made no call still belongs to its project and its client.
    SELECT run, 0 AS rotations, false AS counts FROM _runs WHERE $by IN ('project', 'client')
),

keyed AS (
    SELECT facts.*, if($by = 'model', model, coalesce(periods.key, sets.key)) AS key
    FROM facts
    ASOF LEFT JOIN (SELECT unnest($starts_ms::BIGINT[]) AS start_ms, unnest($keys::VARCHAR[]) AS key) AS periods
        ON at_ms >= start_ms
    LEFT JOIN (SELECT unnest($runs::VARCHAR[]) AS run, unnest($keys::VARCHAR[]) AS key) AS sets USING (run)
),

added AS (
    SELECT
        key,
        grade,
        count(DISTINCT run) AS runs,
        total(CASE WHEN counts THEN COLUMNS('requests$|^(unmetered|input_fresh|cache_(read|write|breaks)|output)$') ELSE 0 END)::BIGINT,
        share(total(if(counts, conversation_cache_read, 0)), total(if(counts, conversation_prompt, 0))) AS cache_share,
        max(peak_prompt) AS peak_prompt,
        CASE WHEN $by <> 'model' THEN total(rotations)::BIGINT END AS rotations,
        total(money(CASE WHEN counts THEN COLUMNS('^usd(_base|_surcharge|_out_of_band|_cache_breaks|_subagents)?$') ELSE 0 END)),
        sum(money(if(counts, usd_priced, 0))) AS usd_priced,
        bool_or(is_floor IS TRUE OR lacks_some) AS is_floor
    FROM keyed
    JOIN (SELECT run, grade, lacks_some FROM _run_bills) USING (run)
    GROUP BY key, grade
)

SELECT *, share(usd_subagents, usd_priced) AS subagent_share
FROM added
ORDER BY grade, if($by IN ('day', 'week', 'month'), 0, usd_priced) DESC NULLS LAST, key NULLS LAST
