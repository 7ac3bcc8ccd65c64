-- The rows of rotations with their keys. Both orders agree within a context.
SELECT numbered.*, logged.key
FROM (SELECT *, row_number() OVER (PARTITION BY run, context ORDER BY rotation) AS turn FROM rotations) AS numbered
JOIN (
    SELECT run, context, key, row_number() OVER (PARTITION BY run, context ORDER BY position, key) AS turn
    FROM log_rotations
    WHERE NOT copied
) AS logged USING (run, context, turn)
