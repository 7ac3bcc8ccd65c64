-- One row for each compaction or other rotation: the user's messages and the exact strings (paths, identifiers and
-- numbers) that left the window, how many its summary or briefs kept, and what it cost to fetch the rest again. This
-- is a check of inclusion, not of meaning: a faithful paraphrase counts as lost, and a string in a false sentence
-- as kept. Only the model-labelled column speaks of meaning.
-- Needs: unredacted transcripts with rotations; what was kept is unknown where the client hides its summary.
-- * rotation: its number in the run, as in rotations
-- * kind: compaction, slide, commit, stub or offload
-- * request: the first request after it
-- * messages: messages that left the window
-- * user_messages: those that the user wrote
-- * user_messages_kept: those that the summary repeats word for word
-- * user_words: the distinct words of each of those, common ones aside
-- * user_words_kept: those that the summary uses anywhere, in any sense
-- * user_messages_judged: messages not repeated word for word on which a judge gave a verdict; null with no judge
-- * user_messages_restated_model_labelled: those that it found restated in other words
-- * judge: the model that was asked
-- * strings: distinct exact strings that nothing older in the window still holds
-- * strings_kept: those that the summary holds
-- * fidelity: strings_kept over strings
-- * paths: the strings that are paths
-- * paths_kept: those that the summary holds
-- * identifiers: the strings that are identifiers
-- * identifiers_kept: those that the summary holds
-- * numbers: the strings that are numbers
-- * numbers_kept: those that the summary holds
-- * recoverable: whether the agent had a tool to bring back all that left
-- * strings_refetched: lost strings that a tool later brought back
-- * refetches: tool results that did so: recalls, and results whose new strings were mostly lost ones
-- * usd_refetch: what those results cost to write and carry, as in tool_costs
-- * file: the evidence that holds the rotation
-- * line: its line
WITH costs AS (SELECT run, rotation_key AS key, total(usd) AS usd FROM _refetched GROUP BY ALL)
SELECT
    run, r.arm, r.grade, t.rotation, t.kind, t.request, messages,
    len(a.user_messages) AS user_messages,
    if(paths_kept IS NULL, NULL, len(list_filter(a.user_messages, lambda message: message.kept))) AS user_messages_kept,
    paths + identifiers + numbers AS strings,
    paths_kept + identifiers_kept + numbers_kept AS strings_kept,
    share(strings_kept, strings) AS fidelity,
    paths, paths_kept, identifiers, identifiers_kept, numbers, numbers_kept, recoverable, strings_refetched,
    CASE WHEN paths_kept IS NOT NULL THEN len(a.refetches) END AS refetches,
    CASE WHEN paths_kept IS NOT NULL THEN if(len(a.refetches) = 0, money(0), costs.usd) END AS usd_refetch,
    t.file, t.line,
    list_sum([m.words FOR m IN a.user_messages])::BIGINT AS user_words,
    list_sum([m.words_kept FOR m IN a.user_messages])::BIGINT AS user_words_kept,
    if(judges = [], NULL, list_count([m.verdict FOR m IN a.user_messages])) AS user_messages_judged,
    list_sum([m.verdict::INTEGER FOR m IN a.user_messages])::BIGINT AS user_messages_restated_model_labelled,
    nullif(array_to_string(judges, '; '), '') AS judge
FROM _rotations AS t
JOIN _runs AS r USING (run)
LEFT JOIN (SELECT *, list_sort(list_distinct([m.judge FOR m IN user_messages])) AS judges FROM _audits) AS a USING (run, key)
LEFT JOIN costs USING (run, key)
ORDER BY r.place, t.rotation
