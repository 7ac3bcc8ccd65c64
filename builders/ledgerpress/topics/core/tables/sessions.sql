-- What a person knows each run by. Redaction leaves only the client and the start.
-- Private.
-- * title: the name that the client or its user gave the session, else the start of its first prompt
-- * project: the folder that the client worked in
-- * branch: the git branch, where the client logs one
-- * client: the program that wrote the evidence
-- * started_utc: when it began
-- * reopen: the shell command that takes the session up again
SELECT
    run,
    coalesce(_titles.name, title, first_prompt) AS title,
    project,
    branch,
    client,
    epoch_ms(started_ms) AS started_utc,
    -- A log can come from anyone, so the folder is quoted and the id must be one plain word.
    CASE
        WHEN regexp_full_match(run, '\w[\w.-]*') AND regexp_full_match(project, '(/|[A-Za-z]:)[^\p{C}]*')
        THEN format(
            'cd {}{} && {}{} {}',
            shell_word(project),
            -- Once its worktree has been removed, Claude Code finds a session from the repository.
            if(client = 'claude-code' AND repository <> '', ' || cd ' || shell_word(repository), ''),
            if(parse_path(_runs.file, 'both_slash')[-2] = archive, format('{} {} && ', unarchive, run), ''),
            command,
            run
        )
    END AS reopen
FROM _runs
LEFT JOIN (
    SELECT run, title, first_prompt, project, branch, regexp_extract(project, '^(.+)[/\\]\.claude[/\\]worktrees[/\\]', 1) AS repository
    FROM log_descriptions
) USING (run)
LEFT JOIN _titles USING (run)
LEFT JOIN _reopen_commands USING (client)
ORDER BY place
