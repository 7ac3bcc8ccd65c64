-- A position's place in the one line that `_stretches` makes of a run's windows. A lone window is stretch 0.
CREATE MACRO in_line(stretch, pos) AS (coalesce(stretch, 0) << 41) + pos;

-- A number that stands for a name, since numbers sort, store and join several times faster. `hash` alone will not do:
-- it takes eight bytes at a time and carries changes only upwards, so names that differ just in the last of each eight often
-- share a value, as `trial-00-seed-04` and `trial-09-seed-09` do. In the shifted copy those bytes lie low.
CREATE MACRO name_id(name) AS hash(name, '....' || name);
CREATE MACRO event_id(run, key) AS hash(name_id(run), name_id(key));
CREATE MACRO window_id(run, context) AS hash(name_id(run), name_id(context));

-- As a POSIX shell takes it for one word.
CREATE MACRO shell_word(word) AS if(regexp_full_match(word, '[\w/.-]+'), word, '''' || replace(word, '''', '''\''''') || '''');
