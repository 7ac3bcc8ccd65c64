-- Records leave out their defaults when they are encoded, so `columns` puts them back.
COPY (
    SELECT source, row_number() OVER () AS ordinal, $columns
    FROM read_ndjson($lines, columns = $types, maximum_object_size = $longest_line_bytes, hive_partitioning = false)
) TO $parquet (COMPRESSION lz4);
