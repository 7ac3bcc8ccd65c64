-- What each threshold of compaction would have saved in each run.
SELECT run, threshold_tokens, usd_saving FROM what_if WHERE action_of(scenario) = 'compact'
