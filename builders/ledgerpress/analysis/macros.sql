-- A study's own tables go here, ahead of the built-in ones on the search path.
CREATE SCHEMA study;

-- A sum with an unknown term is unknown.
CREATE MACRO total(x) AS CASE WHEN count(x) = count(*) THEN sum(x) END;

-- Money is a whole number of picodollars.
CREATE MACRO money(x) AS x::DECIMAL(38, 12);

CREATE MACRO share(part, whole) AS round(part / nullif(whole, 0), 6);

CREATE MACRO utc_day(epoch_ms) AS DATE '1970-01-01' + (epoch_ms // 86400000)::INTEGER;

CREATE MACRO how_many(n, one, many) AS format('{:,} {}', n::BIGINT, if(n = 1, one, many));

CREATE MACRO how_long(seconds) AS CASE
    WHEN seconds >= 172800 THEN how_many(round(seconds / 86400), 'day', 'days')
    WHEN seconds >= 7200 THEN format('{:g} hours', round(seconds / 3600, 1))
    WHEN seconds >= 120 THEN how_many(round(seconds / 60), 'minute', 'minutes')
    ELSE how_many(round(seconds), 'second', 'seconds')
END;
