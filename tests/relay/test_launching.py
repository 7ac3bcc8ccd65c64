"""Where each client would have gone, and how it is led to the relay. No address here is ever called."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from ledgerpress.errors import InputError
from ledgerpress.relay.clients import client_for, pi
from ledgerpress.relay.clients.launch import Setting

GATEWAY = "https://gateway.example/team"
RELAY = "http://127.0.0.1:1/team"


@pytest.fixture
def set_up(tmp_path):
    def setting(command, files=None, **variables):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        words = command.split() if isinstance(command, str) else command
        return client_for(words[0]), Setting(
            words, {"HOME": str(tmp_path), **variables}, tmp_path / "work", tmp_path
        )

    return setting


def claude_settings(address):
    return {"env": {"ANTHROPIC_BASE_URL": address}}


@pytest.mark.parametrize(
    ("command", "files", "variables", "provider", "address"),
    [
        ("/opt/bin/claude", {}, {}, "anthropic", "https://api.anthropic.com"),
        ("claude", {}, {"ANTHROPIC_BASE_URL": GATEWAY}, "anthropic", GATEWAY),
        (
            "claude",
            {".claude/settings.json": claude_settings(GATEWAY)},
            {"ANTHROPIC_BASE_URL": RELAY},
            "anthropic",
            GATEWAY,
        ),
        (
            "claude",
            {
                ".claude/settings.json": claude_settings(RELAY),
                "work/.claude/settings.local.json": "\ufeff" + json.dumps(claude_settings(GATEWAY)),
            },
            {},
            "anthropic",
            GATEWAY,
        ),
        (
            "claude --setting-sources user",
            {"work/.claude/settings.json": claude_settings(GATEWAY)},
            {},
            "anthropic",
            "https://api.anthropic.com",
        ),
        ("claude --settings=own.json", {"work/own.json": claude_settings(GATEWAY)}, {}, "anthropic", GATEWAY),
        ("codex", {}, {"CODEX_API_KEY": "k"}, "openai", "https://api.openai.com/v1"),
        ("codex", {".codex/auth.json": {"OPENAI_API_KEY": "k"}}, {}, "openai", "https://api.openai.com/v1"),
        (
            "codex",
            {".codex/auth.json": {"auth_mode": "chatgpt"}},
            {},
            "openai",
            "https://chatgpt.com/backend-api/codex",
        ),
        (f"codex exec -c openai_base_url={GATEWAY}", {}, {}, "openai", GATEWAY),
        (
            "codex -p work",
            {
                ".codex/config.toml": f'[profiles.work]\nmodel_provider="x"\n'
                f'[model_providers.x]\nbase_url="{GATEWAY}"'
            },
            {},
            "x",
            GATEWAY,
        ),
        ("opencode", {}, {}, "anthropic", "https://api.anthropic.com/v1"),
        (
            "opencode",
            {"work/opencode.jsonc": '{/* ours */ "provider": {"x": {"options": {"baseURL": "{env:AT}",},}}}'},
            {"AT": GATEWAY},
            "x",
            GATEWAY,
        ),
        ("pi", {}, {}, "openai-codex", "https://chatgpt.com/backend-api"),
        (
            "pi",
            {".pi/agent/models.json": {"providers": {"anthropic": {"baseUrl": GATEWAY}}}},
            {},
            "anthropic",
            GATEWAY,
        ),
        ("python agent.py", {}, {}, "openai", "https://api.openai.com/v1"),
    ],
)
def test_the_upstream_is_where_the_client_would_have_gone(
    set_up, command, files, variables, provider, address
):
    client, setting = set_up(command, files, **variables)
    assert str(client.upstreams(setting)[provider].url) == address


@pytest.mark.parametrize(
    ("command", "files", "variables", "words"),
    [
        (
            "claude",
            {".claude/settings.json": '{"env": '},
            {},
            "settings.json: the client's settings are not valid",
        ),
        ("claude --settings gone.json", {}, {}, "no such settings file"),
        ("claude", {}, {"CLAUDE_CODE_USE_BEDROCK": "1"}, "does not record"),
        ("codex", {".codex/config.toml": 'model_provider = "ollama"'}, {}, "has no base_url"),
    ],
)
def test_settings_that_cannot_be_followed_stop_it_before_any_key_goes_astray(
    set_up, command, files, variables, words
):
    client, setting = set_up(command, files, **variables)
    with pytest.raises(InputError, match=words):
        client.upstreams(setting)


def test_claude_keeps_the_settings_that_it_was_given(set_up, tmp_path):
    client, setting = set_up(
        ["claude", "--settings", '{"env": {"A": "1"}, "model": "opus"}', "-p", "--", "--settings"]
    )
    program, flag, file, *rest = client.launch(setting, {"anthropic": RELAY}).command
    given = json.loads((tmp_path / file).read_text())
    assert (program, flag, rest) == ("claude", "--settings", ["-p", "--", "--settings"])
    assert (given["model"], given["env"]["A"], given["env"]["ANTHROPIC_BASE_URL"]) == ("opus", "1", RELAY)


def test_codex_gets_the_relay_after_its_last_setting(set_up):
    client, setting = set_up("codex -c a=1 exec --config=b=2 hello")
    command = client.launch(setting, {"openai": RELAY}).command
    assert command[4:] == ["--config=b=2", "-c", f'openai_base_url="{RELAY}"', "hello"]


def test_opencode_keeps_its_inline_configuration(set_up):
    given = {"share": "disabled", "provider": {"openai": {"options": {"timeout": 5}}}}
    client, setting = set_up("opencode", OPENCODE_CONFIG_CONTENT=json.dumps(given))
    merged = json.loads(client.launch(setting, {"openai": RELAY}).variables["OPENCODE_CONFIG_CONTENT"])
    assert merged == {
        "share": "disabled",
        "provider": {"openai": {"options": {"timeout": 5, "baseURL": RELAY}}},
    }


def test_each_address_of_pis_has_a_route_of_its_own(set_up):
    models = [{"id": "a"}, {"id": "b", "baseUrl": "https://own.example/v1/"}, {"id": "c", "baseUrl": "?"}]
    providers = {"gateway": {"baseUrl": GATEWAY, "models": models}}
    client, setting = set_up("pi", {".pi/agent/models.json": {"providers": providers}})
    routes = {name: f"relay to {own.url.host}" for name, own in client.upstreams(setting).items()}
    assert json.loads(client.launch(setting, routes).variables["LEDGERPRESS_ROUTES"]) == {
        "https://api.anthropic.com": "relay to api.anthropic.com",
        "https://api.openai.com/v1": "relay to api.openai.com",
        "https://chatgpt.com/backend-api": "relay to chatgpt.com",
        GATEWAY: "relay to gateway.example",
        "https://own.example/v1": "relay to own.example",
    }


def under_pi_routes(folder, script):
    """What a script prints. Like Pi 0.75.4 to 0.79.4, it puts in its own `fetch` after the extension."""
    if not (node := shutil.which("node")):
        pytest.skip("needs Node")
    shutil.copy(Path(pi.__file__).with_name("pi_routes.js"), folder / "routes.mjs")
    script = f"""import extension from "./routes.mjs";
        extension({{ on() {{}} }});
        const tell = (who, address) => address.startsWith("http") && console.log(who, address);
        globalThis.fetch = (address) => tell("sent", address);
        {script}
        fetch("http://127.0.0.1:1/v1/messages");"""
    routes = {"LEDGERPRESS_ROUTES": json.dumps({"http://127.0.0.1:1": "http://127.0.0.1:2"})}
    command = [node, "--input-type=module", "-e", script]
    return subprocess.run(command, cwd=folder, env=routes, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("wrappers", [0, 1, 2])
def test_pis_requests_are_led_by_the_innermost_fetch(tmp_path, wrappers):
    wrapper = """{
        const inner = fetch;
        globalThis.fetch = async (address, options) => inner(await address, options, tell("saw", address));
    }"""
    seen = "saw http://127.0.0.1:1/v1/messages\n" * wrappers
    assert under_pi_routes(tmp_path, wrapper * wrappers) == f"{seen}sent http://127.0.0.1:2/v1/messages\n"


def test_a_wrapper_that_sends_everything_to_a_gateway_sends_nothing_more(tmp_path):
    wrapper = """const inner = fetch;
        globalThis.fetch = (address) => inner(new URL(new URL(address).pathname, "http://127.0.0.1:3").href);"""
    assert under_pi_routes(tmp_path, wrapper) == "sent http://127.0.0.1:3/v1/messages\n"
