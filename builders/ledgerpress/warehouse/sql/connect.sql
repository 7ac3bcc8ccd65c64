-- Past the memory limit, work spills to disk. SQL can reach the packs and no other file or address.
SET GLOBAL TimeZone = 'UTC';
SET memory_limit = '${memory_mb}MB';
-- These take longer to plan than they save. The first copies the price formula into every sum over it.
SET disabled_optimizers =
    'partial_aggregate_pushdown,common_subplan,grouping_sets,statistics_propagation,compressed_materialization';
-- A loop is chosen for an as-of join on a guess at its size, and is slower than sorting even when that is right.
SET asof_loop_join_threshold = 0;
SET temp_directory = $spill;
SET allowed_directories = [$folders];
SET enable_external_access = false;
