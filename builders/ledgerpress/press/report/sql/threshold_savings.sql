-- What each threshold of compaction would have saved in each run. One that its opening does not fit under would show
-- only what its sub-agents saved.
SELECT run, threshold_tokens, usd_saving
FROM what_if
ANTI JOIN _replay_windows AS windows ON windows.run = what_if.run AND threshold_tokens < least_replayed_tokens
WHERE action_of(scenario) = 'compact'
