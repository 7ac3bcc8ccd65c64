CREATE TABLE "$name" AS FROM main."$name" SEMI JOIN (FROM main._raw_runs WHERE source IN $sources) USING (run);
