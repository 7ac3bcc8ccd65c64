-- The proven breaks that the user could have spared. In a ready-made client, few of the causes are theirs.
/* empty without log_comparisons */
SELECT
    grade, client, coalesce(change, cause) AS action, run, place, block, tool, tokens_lost, usd, usd_to_spare,
    money(usd - usd_to_spare) AS usd_net, breaks.file, breaks.line, epoch_ms(at_ms) AS began_utc, words.what, words.fix
FROM _explained_breaks AS breaks
JOIN _sparing_costs USING (run, key)
JOIN _runs USING (run)
JOIN _cause_words AS words ON words.name = coalesce(change, cause)
WHERE basis = 'proven' AND NOT after_rotation AND usd > 0 AND usd_to_spare IS NOT NULL
    -- Sparing the change would have saved nothing where the cache was lost in any case.
    AND NOT coalesce(cache_age_s > cache_lifetime_s, false) AND also_changed IS NULL
    AND NOT is_clients_doing(client, words)
    AND ((change <> 'not_named' AND cause <> 'withdrawal') OR cause IN ('look_back', 'parallel_start', 'unmarked'))
