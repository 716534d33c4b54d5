"""Starts the page's server, and the Slack bridge beside it."""

import ipaddress
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from urllib.parse import urlsplit

from orch_inbox import options
from orch_inbox.clock import FOREVER
from orch_inbox.errors import OrchError, invalid, require_extra
from orch_inbox.options import Option, switch
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.sessions import Sessions
from orch_inbox.typing_lite import Annotated, TypedDict


def _public_url(value: str) -> str:
    try:
        parts = urlsplit(value)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise invalid("it must be an address with no path, such as https://box.example.com")
    return f"{parts.scheme}://{parts.netloc}"


Host = Annotated[str, Option("HOST", "The address to listen on. Default: 127.0.0.1.", options.word)]
Port = Annotated[int, Option("N", "The port; 0 picks a free one. Default: 7420.", options.whole_number(0, 65535))]
Certificate = Annotated[str, Option("FILE", "Serve HTTPS with this PEM certificate.", options.path)]
Key = Annotated[str, Option("FILE", "The certificate's private key.", options.path)]
PublicUrl = Annotated[str, Option("URL", "The address that browsers use, behind a tunnel or proxy.", _public_url)]
PlainHttp = Annotated[bool, switch("Allow HTTP off loopback, where anyone on the network can read the token.")]
Slack = Annotated[bool, switch("Also post questions to Slack, and take answers from there.")]


class Address(TypedDict):
    url: str
    for_other_devices: bool


def serve(
    ctx: Context,
    *,
    host: Host = "127.0.0.1",
    port: Port = 7420,
    cert: Certificate | None = None,
    key: Key | None = None,
    url: PublicUrl | None = None,
    plain_http: PlainHttp = False,
    slack: Slack = False,
) -> None:
    """Serve a page on which a person can follow the runs and answer questions, until Ctrl-C.

    $ orch serve --port 0
    """
    require_extra("page", "starlette", "uvicorn", "segno")
    import uvicorn

    from orch_inbox.web import access, app

    if key and not cert:
        raise invalid("--key needs --cert")
    ctx.connection.open()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, encrypted=bool(cert), plain_http=plain_http))
        address, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        name = socket.gethostname().lower() if address.is_unspecified else host.lower()
        base = url or f"{'https' if cert else 'http'}://{f'[{name}]' if ':' in name else name}:{port}"
        gate = access.Access(base, {name, "localhost", str(address)}, port, any_address=address.is_unspecified)
        if slack:
            require_extra("slack", "slack_sdk")
            from orch_inbox.slack.bridge import Bridge

            stack.enter_context(Bridge(ctx))
        ctx.caller.actor, ctx.caller.via = ctx.caller.person, "page"
        pool, changes = Sessions(ctx), app.Changes()
        stack.callback(pool.close)
        config = uvicorn.Config(
            gate.around(app.create(pool, changes)),
            ssl_certfile=cert,
            ssl_keyfile=key,
            log_config=None,
            access_log=False,  # it would hold the token
            proxy_headers=False,
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=2,
        )
        try:
            config.load()
        except OSError as error:
            raise invalid(f"--cert and --key cannot be used: {error}") from None
        server = uvicorn.Server(config)
        serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
        serving.start()
        try:
            ctx.terminal.reply_now(
                Address(
                    {"url": f"{base}/?token={gate.token}", "for_other_devices": bool(url) or not address.is_loopback}
                )
            )
            ctx.connection.wait(lambda: _look(ctx, changes.ring), FOREVER)
        except KeyboardInterrupt:
            pass
        finally:
            changes.end()
            server.should_exit = True
            serving.join()


def _look(ctx: Context, ring: Callable[[], None]) -> None:
    with ctx.read():  # applies what fell due, and tells the wait when more will
        ring()


def _listen(host: str, port: int, *, encrypted: bool, plain_http: bool) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (encrypted or plain_http or ipaddress.ip_address(address[0]).is_loopback):
            raise invalid(
                f"plain HTTP on {host} would show the token to the network",
                "Give --cert and --key, use a tunnel, or add --plain-http.",
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise OrchError("cannot_start", f"cannot listen on {host}:{port}: {error}", "orch serve --port 0") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply waits 40 ms for an ACK
    return listener
