"""The SDK's Socket Mode client, which reconnects by itself, made to stop promptly and to say when it cannot connect."""

import socket
from collections.abc import Callable
from contextlib import suppress

from slack_sdk.socket_mode.builtin import SocketModeClient

from orch_inbox.slack.api import SILENT, Api, SlackError

_PING = 2  # seconds; also how often the SDK checks for a lost connection


class Connection(SocketModeClient):
    def __init__(self, api: Api, app_token: str, tell: Callable[[str], None]) -> None:
        # One listener thread, so that answers are taken in the order in which they came.
        super().__init__(app_token, SILENT, api.client, ping_interval=_PING, concurrency=1)
        self._api = api
        self._tell = tell

    def issue_new_wss_url(self) -> str:
        try:
            return str(self._api.call("apps.connections.open", app_token=self.app_token)["url"])
        except SlackError as error:
            if self.current_session:  # the first failure is the caller's to report
                self._tell(f"cannot reconnect yet: {error}")
            raise

    def _monitor_current_session(self) -> None:
        """The SDK spins on a socket that the peer has closed until five pings have failed. One is proof enough."""
        if session := self.current_session:
            try:
                session.ping("alive")
            except OSError:
                session.close()
        super()._monitor_current_session()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """Wake the SDK's threads first, or it waits four seconds for their reads to time out."""
        self.closed, self.auto_reconnect_enabled = True, False
        self.message_queue.put(None)
        if self.current_session and (sock := self.current_session.sock):
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        super().close()
