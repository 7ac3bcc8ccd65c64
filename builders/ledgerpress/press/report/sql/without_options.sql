-- `savings` as it would be without some options. A query of it follows.
WITH _options AS (
    FROM _options WHERE NOT list_contains($$passed_over::VARCHAR[][], [grade, client, scenario])
),

savings AS (
$savings
)

FROM (
$query
)
