-- The few turns that something came just before: an event, or a call that kept the cache warm.
WITH events AS (
    SELECT
        call_id,
        bool_or(event = 'rotation') AS rotated,
        bool_or(rotation.kind = 'compaction') AS compacted,
        bool_or(rotation.trigger = 'manual') AS on_request,
        bool_or(event = 'withdrawal') AS withdrawal,
        bool_or(changes_a_setting(event, detail)) AS setting_changed,
        bool_or(event = 'setting' AND detail = 'restart') AS after_restart,
        bool_or(event = 'setting' AND detail = 'clear') AS cleared
    FROM _arrivals AS arrival
    LEFT JOIN log_rotations AS rotation ON event = 'rotation' AND rotation.run = arrival.run AND rotation.key = arrival.key
    GROUP BY call_id
),

warm AS (
    SELECT window_id, position, max(at_ms) AS warmed_ms, max(coalesce(ended_ms, at_ms)) AS warm_ended_ms
    FROM _side_calls
    WHERE kind = 'cache_warm'
    GROUP BY ALL
),

warmed AS (
    SELECT call_id, warmed_ms, warm_ended_ms
    FROM (FROM _turns SEMI JOIN warm USING (window_id)) AS turns
    ASOF JOIN warm ON warm.window_id = turns.window_id AND warm.position <= turns.position
    WHERE warm.position >= turns.previous_position
)

FROM events FULL JOIN warmed USING (call_id)
