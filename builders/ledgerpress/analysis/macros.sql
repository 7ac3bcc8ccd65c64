-- A study's own tables go here, ahead of the built-in ones on the search path.
CREATE SCHEMA study;

-- A sum with an unknown term is unknown.
CREATE MACRO total(x) AS CASE WHEN count(x) = count(*) THEN sum(x) END;

-- Money is a whole number of picodollars.
CREATE MACRO money(x) AS x::DECIMAL(38, 12);

CREATE MACRO share(part, whole) AS round(part / nullif(whole, 0), 6);

-- A class of token that was not used needs no rate.
CREATE MACRO charge(tokens, rate) AS CASE WHEN tokens = 0 THEN money(0) ELSE money(tokens * rate) END;

CREATE MACRO write_charge(tokens, tokens_1h, rate, rate_1h) AS
    charge(tokens - tokens_1h, rate) + charge(tokens_1h, rate_1h);

CREATE MACRO utc_day(epoch_ms) AS DATE '1970-01-01' + (epoch_ms // 86400000)::INTEGER;

-- How much of what it could have read a request may miss before it counts as a cache break.
CREATE MACRO cache_slack(tokens) AS greatest(1024, 0.02 * tokens);

CREATE MACRO how_many(n, one, many) AS format('{:,} {}', n::BIGINT, if(n = 1, one, many));
