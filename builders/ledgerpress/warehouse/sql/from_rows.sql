CREATE TABLE "$name" AS
SELECT fields.* FROM (SELECT unnest(from_json_strict($$rows, $$shape)) AS fields);
