-- `savings` as it would be without some options.
WITH _options AS (
    FROM _options WHERE NOT list_contains($$passed_over::VARCHAR[][], [grade, client, scenario])
)

FROM (
$query
)
