"""The bridge's settings, from the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from orch_inbox.errors import invalid

_TOKEN = r"[!-~]+"  # anything else would make the HTTP client quote it in an error


@dataclass(frozen=True)
class Settings:
    bot_token: str = field(repr=False)
    app_token: str = field(repr=False)
    channel: str
    owners: frozenset[str]
    api_url: str


def read(env: Mapping[str, str]) -> Settings:
    def setting(name: str, pattern: str, what: str, default: str = "") -> str:
        value = env.get(name, "").strip() or default
        if not re.fullmatch(pattern, value):  # never quote the value: it may be a token in the wrong place
            raise invalid(f"{name} is {'not valid' if value else 'not set'}", f"Set it to {what}.")
        return value

    bot_token = setting("SLACK_BOT_TOKEN", _TOKEN, "the app's bot token (xoxb-...)")
    app_token = setting("SLACK_APP_TOKEN", _TOKEN, "an app-level token with connections:write (xapp-...)")
    channel = setting("SLACK_CHANNEL_ID", r"[CGD][A-Z0-9]+", "the channel's id, as in C0123ABCD, not its name")
    owners = setting(
        "ORCH_SLACK_OWNERS",
        r"[UW][A-Z0-9]+([,\s]+[UW][A-Z0-9]+)*,?",
        "the member ids of those who may answer, as in U0123ABCD,U0456EFGH",
    )
    api_url = setting("ORCH_SLACK_API_URL", r"https?://\S+", "an http or https address", "https://slack.com/api/")
    return Settings(bot_token, app_token, channel, frozenset(re.findall(r"\w+", owners)), api_url.rstrip("/") + "/")
