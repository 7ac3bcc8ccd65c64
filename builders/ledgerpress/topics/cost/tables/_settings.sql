-- How to take each action in each client, as docs/advice.md lists them. A client that is not
-- named here is someone's own harness. `reserve_tokens` is how far below its setting the client compacts. A semicolon
-- parts what goes in different places.
FROM (
    VALUES
    ('claude-code', 'cache_1h', 'CLAUDE_CODE_PROMPT_CACHE_TTL=1h', 0),
    ('claude-code', 'cache_5m', 'CLAUDE_CODE_PROMPT_CACHE_TTL=5m', 0),
    ('claude-code', 'compact', 'CLAUDE_CODE_AUTO_COMPACT_WINDOW=<tokens>', 33000),
    ('claude-code', 'cheaper_subagents', 'CLAUDE_CODE_SUBAGENT_MODEL=<cheaper> CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1', 0),
    ('claude-code', 'standard_speed', 'CLAUDE_CODE_DISABLE_FAST_MODE=1', 0),
    ('claude-code', 'fresh_start', '/clear', 0),
    ('codex', 'compact', 'model_auto_compact_token_limit = <tokens> in ~/.codex/config.toml, above any [table]', 0),
    ('codex', 'cheaper_subagents', 'default_subagent_model = "<cheaper>" in ~/.codex/config.toml, under [agents]', 0),
    ('codex', 'standard_speed', 'service_tier = "default" in ~/.codex/config.toml, above any [table]', 0),
    ('codex', 'fresh_start', '/new', 0),
    ('gemini-cli', 'compact', '{"model":{"compressionThreshold":<share>}} in ~/.gemini/settings.json', 0),
    ('gemini-cli', 'cheaper_subagents', '{"agents":{"overrides":{<agent>:{"modelConfig":{"model":"<cheaper>"}}}}} in ~/.gemini/settings.json', 0),
    ('gemini-cli', 'fresh_start', '/clear', 0),
    ('opencode', 'compact', '{"provider":{<provider>:{"models":{<model>:{"limit":{"context":<tokens>,"input":<tokens>,"output":32000}}}}}} in opencode.json', 20000),
    ('opencode', 'cheaper_subagents', '{"agent":{<agent>:{"model":<route>}}} in opencode.json', 0),
    -- It may have been chosen for one agent or one session, so setting the default could move cheaper work to it.
    ('opencode', 'standard_speed', '<cheaper> in place of its fast variant', 0),
    ('opencode', 'fresh_start', '/new', 0),
    ('pi', 'cache_1h', 'PI_CACHE_RETENTION=long', 0),
    -- Or it would begin to warm the shorter cache, which the replay does not pay for.
    ('pi', 'cache_5m', '{"cacheWarming":"off"} in ~/.pi/agent/settings.json; unset PI_CACHE_RETENTION', 0),
    -- It fits each reply into the window. With its usual reserve, that would shorten the thinking budget at every request, and
    -- so break the cache. The reserve alone would do, but for that the model's window must be known.
    ('pi', 'compact', '{"providers":{<provider>:{"modelOverrides":{<model>:{"contextWindow":<tokens>}}}}} in ~/.pi/agent/models.json; {"compaction":{"modelOverrides":{<model_route>:{"reserveTokens":<reserve>}}}} in ~/.pi/agent/settings.json', 32000),
    ('pi', 'standard_speed', '<cheaper> in place of its fast variant', 0),
    ('pi', 'fresh_start', '/new', 0),
    ('ledgerpress-lab', 'compact', 'rotation = "compact" with budget_tokens = <tokens> in the campaign', 0),
    (NULL, 'cache_1h', '"cache_control": {"type": "ephemeral", "ttl": "1h"} in each request', 0),
    (NULL, 'cache_5m', '"cache_control": {"type": "ephemeral", "ttl": "5m"} in each request', 0),
    (NULL, 'compact', 'summarise once a prompt passes <tokens> tokens', 0),
    (NULL, 'cheaper_subagents', '"model": "<cheaper>" in the requests of sub-agents', 0),
    (NULL, 'standard_speed', '"model": "<cheaper>", with no "speed" or "service_tier", in each request', 0),
    (NULL, 'fresh_start', 'begin a new conversation', 0)
) AS settings (client, action, setting, reserve_tokens)
