-- A query, as it would be if `savings` had these rows.
WITH savings AS (
    SELECT names[1] AS grade, names[2] AS client, names[3] AS action, names[4] AS scenario
    FROM unnest($$savings::VARCHAR[][]) AS given (names)
)

FROM (
$query
)
