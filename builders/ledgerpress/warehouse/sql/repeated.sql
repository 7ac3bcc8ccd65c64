-- The keys that may occur more than once.
CREATE TABLE _repeated_$name AS
SELECT hash(key) AS key_hash FROM _raw_$name GROUP BY ALL HAVING count(*) > 1;
