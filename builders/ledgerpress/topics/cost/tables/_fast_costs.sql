-- What each run paid for fast mode or priority service, over the same tokens at standard speed.
/* per run */ /* empty without _standard_rates */
WITH fast AS (
    SELECT run, usd_card - price_of(requests, standard.paid) AS usd
    FROM _priced AS requests
    -- Calls that were added together have no one prompt, so only their recorded cost can show a tier.
    JOIN _standard_rates AS standard ON rates_fit(standard, requests, if(summed AND NOT long_context, 0, prompt))
    WHERE has_tokens
)

SELECT run, count(*) AS requests, sum(usd) AS usd FROM fast GROUP BY run, fast.usd IS NULL
