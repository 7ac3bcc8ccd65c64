-- A fact about a run stands once, as its best row gives it.
CREATE TABLE log_$name AS
SELECT * EXCLUDE (source, ordinal, part, preference, given_arm)
FROM _raw_$name
ANTI JOIN _excluded USING (run)
ANTI JOIN _outranked USING (run, file)
QUALIFY row_number() OVER (PARTITION BY $identity ORDER BY ($prefer) DESC NULLS LAST, preference, ordinal) = 1
ORDER BY preference, ordinal;
