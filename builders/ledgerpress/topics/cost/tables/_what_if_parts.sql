-- Each row of `_replayed_slots`, priced, and placed at its first request.
WITH placed AS (
    SELECT
        slots.*, calls.run, calls.context, subagent, agent_type, at_ms, model, provider, modifier, day, calls.prompt, file, line,
        coalesce(age_s, cache_age_s) AS cache_age_s, auto_compacted,
        peak_prompt, coalesce(least_tier_tokens >= 2 * threshold_tokens, true) AS far_from_tier, coalesce(selected_model, model) AS selected_model
    FROM _replayed_slots AS slots
    JOIN _replay_windows AS windows USING (window_id)
    -- Narrowed first, or DuckDB joins every request to its call before it drops most of them.
    JOIN (FROM _replay SEMI JOIN _replayed_slots USING (window_id, nth)) USING (window_id, nth)
    JOIN _calls AS calls ON call_id = event_id(calls.run, calls.key)
),

-- Where a log records other costs than the card's, such as a discount, a saving is in proportion to what was paid.
paid AS (
    SELECT run, model, sum(usd) / nullif(sum(usd) - sum(usd_difference), 0) AS of_card
    FROM _request_sums
    WHERE has_tokens AND NOT no_base
    GROUP BY run, model
    HAVING NOT bool_and(reconciled)
),

new_rates AS (
    SELECT *, 'own' AS rates FROM _rates
    UNION ALL BY NAME
    SELECT *, 'cheaper' AS rates FROM _cheaper_rates
    UNION ALL BY NAME
    SELECT *, 'standard' AS rates FROM _standard_rates
),

parted AS (
    SELECT
        run, scenario, threshold_tokens, context, subagent, moment, nth, at_ms, placed.model, placed.provider, cheaper_model,
        selected_model, far_from_tier, count, guessed, was.prompt > threshold_tokens AS passed_threshold, cache_age_s, prompt, file, line,
        auto_compacted, agent_type,
        was.input_fresh + was.cache_read + was.cache_write - would.input_fresh - would.cache_read - would.cache_write AS tokens_spared,
        parts_of(was, old.paid) AS was_parts,
        parts_of(would, new.paid) AS would_parts
    FROM placed
    JOIN _rates AS old ON rates_fit(old, placed, was.prompt)
    JOIN new_rates AS new ON new.rates = placed.rates AND rates_fit(new, placed, would.prompt)
    WHERE (peak_prompt > new.window_tokens) IS NOT true
),

priced AS (
    SELECT * EXCLUDE (was_parts, would_parts), added_up(was_parts) AS by_card, by_card - added_up(would_parts) AS saved_by_card
    FROM parted
)

SELECT
    priced.*,
    coalesce(money(by_card * of_card), by_card) AS usd,
    coalesce(money(saved_by_card * of_card), saved_by_card) AS usd_saving
FROM priced
LEFT JOIN paid USING (run, model)
