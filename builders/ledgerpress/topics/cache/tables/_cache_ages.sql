-- Each turn with the age of the cache that it hoped to read, and what came between it and the turn before.
/* view */
SELECT
    turns.*,
    (at_ms - greatest(previous_ended_ms, warm_ended_ms)) / 1000 AS idle_s,
    (at_ms - greatest(previous_at_ms, warmed_ms)) / 1000 AS cache_age_s,
    rotated IS TRUE AS rotated,
    compacted IS TRUE AS compacted,
    after_restart IS TRUE AS after_restart,
    on_request IS TRUE AS compacted_on_request,
    CASE
        WHEN cleared THEN 'cleared'
        WHEN withdrawal THEN 'withdrawal'
        WHEN model_changed THEN 'model_change'
        WHEN setting_changed OR modifier_changed THEN 'setting_change'
    END AS changed
FROM _turns AS turns
LEFT JOIN _between_turns USING (call_id)
