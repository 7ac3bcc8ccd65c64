-- Whether a row of rates covers a request's size and time. An unknown time fits only a card that is the same all day.
CREATE MACRO band_fits(rates, used, prompt_tokens) AS
    prompt_tokens > rates.above_tokens
    AND prompt_tokens <= rates.up_to_tokens
    AND coalesce(used.at_ms // 60000 % 1440, -1) BETWEEN rates.first_minute AND rates.last_minute;

-- Whether a row of `_rates`, or of a table like it, is the one for a request.
CREATE MACRO rates_fit(rates, used, prompt_tokens) AS
    rates.model = used.model
    AND rates.provider = coalesce(used.provider, '')
    AND rates.modifier = coalesce(used.modifier, '')
    AND rates.day IS NOT DISTINCT FROM used.day
    AND band_fits(rates, used, prompt_tokens);

-- A number that stands for the names in `rates_fit`, in a table that holds no text.
CREATE MACRO price_id(used) AS
    hash(name_id(used.model), name_id(coalesce(used.provider, '')), name_id(coalesce(used.modifier, '')), used.day);

-- The price formula (prices/formula.sql) for a row of usage, in parts and in all.
CREATE MACRO parts_of(used, rates) AS charges(
    rates, used.input_fresh, used.cache_read, used.cache_write, used.cache_write_1h, used.output, used.web_searches
);

CREATE MACRO price_of(used, rates) AS added_up(parts_of(used, rates));

-- What is left of a bill when the parts that are known are taken out.
CREATE MACRO unitemised(usd, parts) AS money(usd - coalesce(list_sum([
    parts.usd_input_fresh, parts.usd_cache_read, parts.usd_cache_write, parts.usd_output, parts.usd_web_search,
    parts.usd_out_of_band, parts.usd_surcharge, parts.usd_difference
]), 0));

-- A request's tokens as one value that `price_of` takes, and the sum of many that are priced in one band.
CREATE MACRO usage(fresh, read, written, written_1h, produced, searches, prompt_tokens) AS {
    'input_fresh': fresh::BIGINT, 'cache_read': read::BIGINT, 'cache_write': written::BIGINT,
    'cache_write_1h': written_1h::BIGINT, 'output': produced::BIGINT, 'web_searches': searches::BIGINT,
    'prompt': prompt_tokens::BIGINT
};

CREATE MACRO usage_sum(used) AS usage(
    sum(used.input_fresh), sum(used.cache_read), sum(used.cache_write), sum(used.cache_write_1h), sum(used.output),
    sum(used.web_searches), max(used.prompt)
);

-- What a request would write to the cache with a prompt of `size`, of which it read `read`.
CREATE MACRO written_at(used, size, read, writes) AS if(writes, greatest(size - read - used.input_fresh, 0), 0);

-- The same request with a prompt of `size`, of which it read `read`. The rest is written to the cache if the request
-- `writes`, and for an hour if `for_an_hour`.
CREATE MACRO resized(used, size, read, writes, for_an_hour) AS usage(
    size - read - written_at(used, size, read, writes),
    read,
    written_at(used, size, read, writes),
    written_at(used, size, read, writes AND for_an_hour),
    used.output, used.web_searches, size
);

-- What a row of `_replay` would read with a prompt of `size`. A warm request adds as much as it did to whatever is
-- cached; a cold one finds no more than it did.
CREATE MACRO read_at(request, size) AS
    if(request.warm, greatest(size - request.prompt + request.cache_read, 0), least(request.cache_read, size));

-- How often a window that has grown by `tokens` in all has been compacted from `threshold` down to `kept`.
CREATE MACRO compactions_by(tokens, threshold, kept) AS (greatest(tokens, threshold) - kept - 1) // (threshold - kept);

-- What those compactions have taken out.
CREATE MACRO cut_by(tokens, threshold, kept) AS compactions_by(tokens, threshold, kept) * (threshold - kept);

-- Under a lower threshold, too little of the work fits.
CREATE MACRO least_advised_tokens() AS 100000;

-- A window that is compacted at a threshold may peak at this multiple of it.
CREATE MACRO most_overshoot() AS 1.1;

CREATE MACRO action_of(scenario) AS if(scenario LIKE 'compact%', 'compact', scenario);

-- The row of `actions` that a cache break counts towards.
CREATE MACRO leak_of(broken) AS 'breaks_' || CASE
    WHEN broken.after_rotation THEN 'rotation'
    WHEN broken.cause IN ('idle', 'withdrawal', 'restart', 'cleared') THEN broken.cause
    WHEN broken.cause IN ('model_change', 'setting_change', 'model_changed', 'system_changed', 'tools_changed') THEN 'setting'
    WHEN broken.basis = 'diagnosed' THEN 'diagnosed'
    WHEN broken.cause = 'messages_changed' THEN 'rewrite'
    WHEN broken.basis = 'proven' THEN 'provider'
    WHEN broken.cache_age_s > 3600 THEN 'pause'
    WHEN broken.preceded_by = 'user' THEN 'user_turn'
    ELSE 'unexplained'
END;
