"""Who the page's server lets in."""

import http.client
import ssl
from urllib.parse import urlsplit

import pytest
from web.browser import serve

pytestmark = pytest.mark.engine("sqlite")


def get(url, path="/", method="GET", body=None, tls=None, **headers):
    port = urlsplit(url).port
    connection = (
        http.client.HTTPSConnection("localhost", port, context=tls)
        if tls
        else http.client.HTTPConnection("127.0.0.1", port)
    )
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse()


def test_everything_needs_the_token_the_right_host_and_the_right_origin(shell):
    server, url = serve(shell)
    for path in ("/", "/main.js", "/changes", "/api/status", "/?token=wrong", "/?token=%C3%A9"):
        assert get(url, path).status == 401
    entered = get(url, "/?" + urlsplit(url).query)
    assert "httponly" in entered.headers["set-cookie"].lower()
    cookie = entered.headers["set-cookie"].partition(";")[0]
    assert "default-src 'none'" in get(url, cookie=cookie).headers["content-security-policy"]
    post = {"path": "/api/status", "method": "POST", "body": "{}", "cookie": cookie, "content_type": "application/json"}
    assert get(url, **post).status == 200
    for other in (
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"host": "example.com"},
        {"content_type": "text/plain"},
    ):
        assert get(url, **post | other).status == 403
    assert get(url, **post | {"path": "/api/task/add"}).status == 404
    assert b"invalid_input" in get(url, **post | {"body": "[1]"}).read()
    server.terminate()
    assert server.communicate(timeout=60) == (b"", b"")


def test_plain_http_off_loopback_is_refused_and_tls_works(shell):
    assert "--plain-http" in shell.refused("invalid_input", 2, "orch serve --host 0.0.0.0 --port 0")["hint"]
    shell.refused("invalid_input", 2, "orch serve --port 0 --cert missing.pem")
    shell.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout k.pem -out c.pem "
        "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    _, url = serve(shell, "--port 0 --cert c.pem --key k.pem")
    entered = get(url, "/?" + urlsplit(url).query, tls=ssl.create_default_context(cafile="c.pem"))
    assert (entered.status, "secure" in entered.headers["set-cookie"].lower()) == (303, True)
    shell.refused("cannot_start", 4, f"orch serve --port {urlsplit(url).port}")
