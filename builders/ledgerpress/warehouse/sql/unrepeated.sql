-- Events that each occur once need none of the planning in events.sql.
CREATE TABLE _repeats_$name (source BIGINT, ordinal BIGINT, surplus BOOLEAN, copied BOOLEAN);

CREATE $wide log_$name AS
SELECT * EXCLUDE (source, ordinal, part, preference, given_arm), false AS copied
FROM _raw_$name
ANTI JOIN _excluded USING (run)
ANTI JOIN (SELECT run, preference FROM _outranked WHERE converted) AS conversions USING (run, preference);
