-- What could tie a source to another. Two hashes that are the same by chance only make a family larger.
WITH hashed AS MATERIALIZED (
    SELECT source, CASE WHEN run IS NOT NULL THEN hash(run) END AS of_run, CASE WHEN key IS NOT NULL THEN hash(key) END AS of_key
    FROM ($rows)
    WHERE source IN $sources
)
SELECT DISTINCT source, of_run AS link FROM hashed WHERE of_run IS NOT NULL
UNION ALL
SELECT source, of_key FROM hashed WHERE of_key IS NOT NULL
