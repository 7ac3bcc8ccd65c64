-- What each kind of scenario takes for granted.
FROM (
    VALUES
    ('cache_1h', 'The same requests at the same times. A cache that expired within the hour was otherwise unchanged.'),
    ('cache_5m', 'The same requests at the same times. No other session kept the cache warm, so an opening that was found cached is written again.'),
    ('compact', 'The work goes the same way, in a window that the model can hold and your instructions do not fill. The replay leaves out what a summary forgets, and reading it again.'),
    ('under_tier', 'The work goes the same way. The replay leaves out what a summary forgets, and reading it again.'),
    ('cheaper_subagents', 'The cheaper model does the same work with the same tokens. Sub-agents too large for its window are not counted.'),
    ('standard_speed', 'The same tokens at the same times. A cache that was lost at a change of speed would have been read.'),
    ('fresh_start', 'Catching up in a new session takes about twenty thousand tokens, and nothing else in the old one was needed.')
) AS kinds (action, assumes)
