-- Each client's large openings, largest first. A long first message is compacted once. Instructions and tools stay, and
-- they show in an opening that recurs: `usual` is the largest such, of those that cannot be a cached history.
WITH compared AS (
    SELECT
        grade, client, shows_opening,
        {'least_threshold_tokens': least_threshold_tokens, 'tokens': opening_tokens, 'label': label} AS opening,
        least(opening_tokens - lag(opening_tokens) OVER by_size, lead(opening_tokens) OVER by_size - opening_tokens)
            <= opening_tokens / 10 AS recurs
    FROM _large_openings
    JOIN _runs USING (run)
    WINDOW by_size AS (PARTITION BY grade, client ORDER BY opening_tokens, shows_opening, place)
)

SELECT grade, client, list(opening ORDER BY opening DESC) AS openings, max(opening) FILTER (recurs AND shows_opening) AS usual
FROM compared
GROUP BY grade, client
