"""The real clients, each with a scratch home that knows only the scripted model, and with telemetry off."""

import fcntl
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from clients.model import ScriptedModel

ROOT = Path(__file__).resolve().parents[2]
MODELS = ("scripted", "scripted-heavy")
PRICES = {"input": 3, "output": 15}
"""Dollars for a million uncached tokens, in Pi and OpenCode. Cached ones are free."""

_CODEX_CONFIG = """
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
enable_request_compression = false
plugins = false
remote_plugin = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


@dataclass(frozen=True)
class Client:
    name: str
    settings: Path
    """The folder of its user-level settings, hooks and extensions."""
    env: dict[str, str]
    """The whole environment to run it in. `name` is on its PATH; `inbox` is not."""


def pi(home: Path, model: ScriptedModel) -> Client:
    settings = home / ".pi/agent"
    settings.mkdir(parents=True)
    provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "none"}
    cost = PRICES | {"cacheRead": 0, "cacheWrite": 0}
    providers = {"mock": provider | {"models": [{"id": name, "cost": cost} for name in MODELS]}}
    (settings / "models.json").write_text(json.dumps({"providers": providers}))
    (settings / "settings.json").write_text(json.dumps({"defaultProvider": "mock", "defaultModel": MODELS[0]}))
    return Client("pi", settings, _environment("pi", home, model) | {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"})


def codex(home: Path, model: ScriptedModel) -> Client:
    settings = home / ".codex"
    settings.mkdir(parents=True)
    (settings / "config.toml").write_text(_CODEX_CONFIG.format(model=MODELS[0], url=model.url))
    env = _environment("codex", home, model)
    node = shutil.which("node")
    assert node, "Codex's launcher needs node on PATH"
    (home / "bin").mkdir()
    (home / "bin/node").symlink_to(node)  # not its folder, which may hold the user's own clients
    return Client("codex", settings, env | {"PATH": f"{env['PATH']}:{home}/bin", "CODEX_HOME": str(settings)})


def claude(home: Path, model: ScriptedModel) -> Client:
    settings = home / ".claude"
    settings.mkdir(parents=True)
    env = _environment("claude", home, model)
    (home / "bin").mkdir()
    for tool in ("bwrap", "socat"):  # not their folder, which holds `inbox`
        (home / "bin" / tool).symlink_to(ROOT / ".venv/bin" / tool)
    env |= {
        "PATH": f"{env['PATH']}:{home}/bin",
        "SHELL": "/bin/bash",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_MODEL": MODELS[0],
        "CLAUDE_CODE_OAUTH_TOKEN": "made-up",  # with a key it would not take a 429 for a subscription's limit
        "CLAUDE_CODE_TMPDIR": env["TMPDIR"],
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }
    return Client("claude", settings, env)


def opencode(home: Path, model: ScriptedModel) -> Client:
    settings = home / ".config/opencode"
    settings.mkdir(parents=True)
    limit = {"context": 200_000, "output": 32_000}  # without it, OpenCode reports no cost
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "none"},
        "models": {name: {"cost": PRICES, "limit": limit} for name in MODELS},
    }
    config = {
        "model": f"mock/{MODELS[0]}",
        "provider": {"mock": provider},
        "enabled_providers": ["mock"],
        "permission": {"bash": "ask"},
        "share": "disabled",
    }
    (settings / "opencode.json").write_text(json.dumps(config))
    downloads = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
    env = _environment("opencode", home, model) | {f"OPENCODE_DISABLE_{name}": "1" for name in downloads}
    # At every start it would install its plugin library from npm.
    return Client("opencode", settings, env | {"npm_config_offline": "true"})


@cache
def run_script(name: str, *arguments: str) -> None:
    """Once a session, and one at a time among pytest-xdist's workers."""
    with open(ROOT / "scripts" / name) as script:
        fcntl.flock(script, fcntl.LOCK_EX)
        subprocess.run([script.name, *arguments], check=True)


def _environment(name: str, home: Path, model: ScriptedModel) -> dict[str, str]:
    run_script("install-clients", name)
    (temporary := home.parent / "tmp").mkdir(exist_ok=True)
    return {
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "PATH": f"{ROOT}/.tools/{name}/bin:{os.defpath}",
        "LANG": "C.UTF-8",
        "HTTP_PROXY": model.url,
        "HTTPS_PROXY": model.url,
        "NO_PROXY": "127.0.0.1",
    }
