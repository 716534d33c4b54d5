"""A PostgreSQL URL and its passwords, which are kept apart so that the URL can be shown."""

_SCHEMES = ("postgresql://", "postgres://")


def is_url(address: str) -> bool:
    return address.startswith(_SCHEMES)


def split_passwords(url: str) -> tuple[str, dict[str, str]]:
    """By hand, since people leave `@`, `/` and `?` in a password unescaped, and a parser's error would quote it."""
    import re
    from urllib.parse import unquote

    passwords = {name: unquote(value) for name, value in re.findall(r"[?&]((?:ssl)?password)=([^&]*)", url)}
    url = re.sub(r"(?<=[?&])(ssl)?password=[^&]*&?", "", url).rstrip("?&")
    scheme, _, rest = url.partition("://")
    query = re.search(r"\?\w+=", rest)
    login, at, _ = rest[: query.start() if query else None].rpartition("@")
    user, colon, password = login.partition(":")
    if at and colon:
        passwords["password"] = unquote(password)
        rest = user + rest[len(login) :]
    return f"{scheme}://{rest}", passwords


def without_passwords(text: str) -> str:
    """For a message that may quote a URL which was typed in the wrong place."""
    if "://" not in text:
        return text
    import re

    return re.sub(r"\w+://\S+", lambda url: split_passwords(url[0])[0], text)
