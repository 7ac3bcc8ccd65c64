-- A recording and the client's own log of the session are one run. The log gives it its shape; the recording
-- adds the calls that the log leaves out, and the counts that the log has only in part. Under a policy the model
-- did not see what the client logged, so there the recording gives the shape.
CREATE TABLE _managed AS
SELECT DISTINCT file FROM _read_runs WHERE relayed AND (conditions ->> 'managed_by') IS NOT NULL;

CREATE TABLE _subagents AS SELECT DISTINCT context FROM _read_contexts WHERE kind = 'subagent';

CREATE TABLE _both_sides AS
SELECT
    * REPLACE (coalesce(cache_read, 0) AS cache_read, coalesce(cache_write, 0) AS cache_write),
    coalesce(input_fresh, 0) + coalesce(cache_read, 0) + coalesce(cache_write, 0) AS prompt,
    file IN (SELECT file FROM _read_runs WHERE relayed) AS relayed,
    file IN (FROM _managed) AS is_managed
FROM (
    SELECT file, run, key, context, position, kind, status, preceded_by, inherited, at_ms, ended_ms, response,
        input_fresh, cache_read, cache_write, output, output_is_floor, output_is_share, preference, ordinal
    FROM _read_requests
)
QUALIFY row_number() OVER (PARTITION BY run, key ORDER BY ($prefer) DESC NULLS LAST, preference, ordinal) = 1;

-- The same call has the same reply id. Some local servers count ids from one, so its prompt must agree too,
-- unless a proxy may have joined several replies under the id of one.
-- Where the log keeps no id, or redaction hid it on one side, calls of one session with the same usage are
-- paired in order.
CREATE TABLE _same_calls AS
WITH by_id AS (
    SELECT seen.key AS recorded_key, logged.run, logged.key
    FROM _both_sides AS seen
    JOIN _both_sides AS logged USING (response)
    WHERE seen.relayed AND NOT logged.relayed
        AND (seen.prompt = logged.prompt OR (seen.run = logged.run AND seen.prompt * logged.prompt = 0)
            OR (seen.is_managed AND seen.at_ms - logged.at_ms BETWEEN -900000 AND 5000))
    QUALIFY row_number() OVER (
        PARTITION BY seen.key
        ORDER BY logged.inherited, logged.run <> seen.run, abs(logged.at_ms - seen.at_ms), logged.run, logged.key
    ) = 1
),

rest AS (
    SELECT *, row_number() OVER (PARTITION BY relayed, run, prompt, cache_read ORDER BY at_ms DESC, key) AS nth
    FROM _both_sides
    ANTI JOIN by_id USING (run, key)
    WHERE if(relayed, key NOT IN (SELECT recorded_key FROM by_id), NOT inherited)
        AND (relayed OR response IS NULL OR run IN (SELECT run FROM _both_sides WHERE response LIKE 'redacted-%'))
        AND (prompt > 0 OR kind = 'conversation')
)

FROM by_id
UNION ALL
SELECT seen.key, logged.run, logged.key
FROM rest AS seen
JOIN rest AS logged USING (run, prompt, cache_read, nth)
WHERE seen.relayed AND NOT logged.relayed;

-- Each recording that has a log, with that log's run.
CREATE TABLE _joined AS
WITH candidates AS (
    SELECT file, run AS recorded_run, run, 0 AS calls
    FROM _read_runs
    WHERE relayed AND run IN (SELECT run FROM _read_runs WHERE NOT relayed AND grade = 'recorded')
    UNION ALL
    SELECT runs.file, seen.run, logged.run, count(*)
    FROM _same_calls AS same
    JOIN _both_sides AS seen ON seen.key = same.recorded_key
    JOIN _both_sides AS logged ON logged.run = same.run AND logged.key = same.key AND NOT logged.inherited
    JOIN _read_runs AS runs ON runs.run = seen.run AND runs.relayed
    GROUP BY ALL
)
SELECT DISTINCT ON (file) file, recorded_run, run FROM candidates ORDER BY file, run <> recorded_run, calls DESC, run;

-- Where each recorded call goes. A fork's copy of one only lends it its key, and so is known for a copy.
CREATE TABLE _placed_calls AS
WITH paired AS (
    SELECT
        seen.key AS recorded_key,
        logged.key,
        if(is_joined, logged.run, seen.run) AS run,
        if(yields, logged.context, seen.context) AS context,
        if(yields, logged.position, seen.position) AS position,
        if(yields, logged.kind, seen.kind) AS kind,
        if(yields, logged.preceded_by, seen.preceded_by) AS preceded_by,
        NOT yields OR (seen.prompt > 0 AND (
            logged.prompt = 0 OR seen.cache_write > logged.cache_write
            OR seen.output > logged.output OR ((logged.output_is_floor OR logged.output_is_share) AND NOT seen.output_is_floor)
        )) AS stands,
        if(is_joined AND stands, logged.key, NULL) AS displaces
    FROM _same_calls AS same
    JOIN (
        SELECT *, is_joined AND NOT is_managed AS yields
        FROM (SELECT *, file IN (SELECT file FROM _joined) AS is_joined FROM _both_sides)
    ) AS seen ON seen.key = same.recorded_key
    JOIN _both_sides AS logged ON logged.run = same.run AND logged.key = same.key
),

unpaired AS (
    SELECT seen.* REPLACE (joined.run AS run)
    FROM _both_sides AS seen
    JOIN _joined AS joined USING (file)
    WHERE seen.key NOT IN (SELECT recorded_key FROM _same_calls)
),

talk AS (
    SELECT run, context, position, at_ms
    FROM _both_sides
    WHERE NOT relayed AND kind = 'conversation' AND context NOT IN (SELECT context FROM _subagents)
    QUALIFY row_number() OVER (PARTITION BY run, at_ms ORDER BY position DESC, key) = 1
),

-- A log may have a compaction with no usage, or with that of its several calls added up.
summaries AS (
    SELECT run, key, context, position, coalesce(ended_ms, at_ms) AS done_ms
    FROM _both_sides AS logged
    ANTI JOIN _same_calls USING (run, key)
    WHERE NOT relayed AND kind = 'compaction' AND NOT inherited
),

stand_ins AS (
    SELECT seen.key AS recorded_key, summaries.key AS displaces, summaries.context, summaries.position
    FROM unpaired AS seen
    JOIN summaries ON summaries.run = seen.run AND done_ms BETWEEN seen.at_ms - 5000 AND seen.ended_ms + 900000
    WHERE seen.prompt > 0 AND (seen.kind = 'compaction' OR (seen.kind = 'conversation' AND NOT EXISTS (
        FROM talk WHERE talk.run = seen.run AND talk.at_ms BETWEEN seen.at_ms AND done_ms - 1
    )))
    QUALIFY row_number() OVER (PARTITION BY seen.key ORDER BY abs(done_ms - seen.ended_ms), summaries.key) = 1
),

others AS (
    SELECT
        seen.*,
        talk.context AS log_context,
        talk.position AS log_position,
        -- Within the span of the log, what it leaves out was no part of the conversation.
        seen.context NOT IN (SELECT context FROM _subagents)
            AND seen.at_ms > coalesce((SELECT max(at_ms) FROM talk AS later WHERE later.run = seen.run), 0) AS goes_on
    FROM unpaired AS seen
    ASOF LEFT JOIN talk ON talk.run = seen.run AND seen.at_ms >= talk.at_ms
)

FROM paired
UNION ALL
SELECT
    others.key,
    others.key,
    run,
    coalesce(stand_ins.context, log_context, 'main'),
    coalesce(
        stand_ins.position,
        coalesce(log_position, 0) + if(goes_on, row_number() OVER (PARTITION BY run ORDER BY at_ms, others.key), 0)
    ),
    CASE WHEN displaces IS NOT NULL THEN 'compaction' WHEN goes_on OR kind <> 'conversation' THEN kind ELSE 'other' END,
    if(goes_on AND displaces IS NULL, preceded_by, NULL),
    true,
    displaces
FROM others
LEFT JOIN stand_ins ON stand_ins.recorded_key = others.key
WHERE NOT is_managed
UNION ALL
SELECT key, key, run, unpaired.context, unpaired.position, kind, preceded_by, true, displaces
FROM unpaired
LEFT JOIN stand_ins ON stand_ins.recorded_key = unpaired.key
WHERE is_managed;
