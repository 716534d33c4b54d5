"""Slack's Web API: rate limits waited out, and every other failure as one kind of error."""

import logging
import threading
from collections.abc import Callable, Iterator
from http.client import HTTPException

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from orch_inbox.slack.settings import Settings
from orch_inbox.typing_lite import Any, Data

SILENT = logging.Logger("slack", logging.CRITICAL + 1)  # the SDK would write to stderr; we report for ourselves
_TIMEOUT = 15


class SlackError(Exception):
    """`code` is Slack's name for the refusal, or None if no reply came, in which case the call may have worked."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Api:
    def __init__(self, settings: Settings, stopping: threading.Event, tell: Callable[[str], None]) -> None:
        # No retry handlers: the default one repeats a post whose reply was lost, and the others cannot be stopped.
        self.client = WebClient(settings.bot_token, settings.api_url, _TIMEOUT, retry_handlers=[], logger=SILENT)
        self._stopping = stopping
        self._tell = tell

    def call(self, method: str, **arguments: Any) -> SlackResponse:
        while not self._stopping.is_set():
            try:
                response: SlackResponse = getattr(self.client, method.replace(".", "_"))(**arguments)
                return response
            except SlackApiError as error:
                status, code = error.response.status_code, error.response.get("error")
                if status != 429:
                    raise SlackError(f"{method}: {code}", code if status < 500 else None) from None
                asked = error.response.headers.get("Retry-After", "")
            except (OSError, HTTPException) as error:
                raise SlackError(f"{method}: {error}") from None
            pause = int(asked) if asked.isdecimal() else 30
            self._tell(f"{method} is rate limited; waiting {pause}s")
            self._stopping.wait(pause)
        raise SlackError(f"{method}: the bridge is stopping")

    def messages(self, method: str, **arguments: Any) -> Iterator[Data]:
        cursor = None
        while True:
            page = self.call(method, cursor=cursor, limit=200, **arguments)
            yield from page["messages"]
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                return
