-- The runs with a sub-agent whose id starts so. Claude Code puts `agent-` before it in the file's name.
SELECT DISTINCT run
FROM log_contexts
SEMI JOIN _runs USING (run)
WHERE kind = 'subagent' AND starts_with(lower(context), regexp_replace(lower($typed), '^agent-(.)', '\1'))
