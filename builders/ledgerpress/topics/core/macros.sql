-- A position's place in the one line that `_stretches` makes of a run's windows. A lone window is stretch 0.
CREATE MACRO in_line(stretch, pos) AS (coalesce(stretch, 0) << 41) + pos;

-- Numbers that stand for a call and a window, since they sort, store and join several times faster than names.
-- Among a million calls, the chance that two share one is 3 in 100 million.
CREATE MACRO call_id(run, key) AS hash(run, key);
CREATE MACRO window_id(run, context) AS hash(run, context);
