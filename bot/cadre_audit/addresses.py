"""The configured addresses: the only ones that a token is ever sent to."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from cadre_audit.errors import ConfigError
from cadre_audit.variables import ADO_URL


def github_api(env: Mapping[str, str]) -> str:
    return checked(env.get("GITHUB_API_URL") or "https://api.github.com", "GITHUB_API_URL")


def github_site(env: Mapping[str, str]) -> str:
    """The address that people see. Enterprise Server has its API on the same host."""
    api = urlsplit(github_api(env))
    host = api.netloc.lower()
    return f"{api.scheme}://{host if api.path else host.removeprefix('api.')}"


def ado(env: Mapping[str, str]) -> str | None:
    """The organisation or collection. A pipeline names its own."""
    setting = ADO_URL if env.get(ADO_URL) else "SYSTEM_COLLECTIONURI"
    return checked(env[setting], setting).replace(" ", "%20") if env.get(setting) else None


def checked(url: str, setting: str) -> str:
    """The address without its last slash, if a secret may be sent to it."""
    try:
        parts = urlsplit(url.strip())
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https") or parts.username or parts.query:
        raise ConfigError(f"{setting} must be an https:// address with no user name or query.")
    if parts.scheme == "http" and not _is_loopback(host):
        raise ConfigError(f"{setting} must use https: a secret travels in clear only to loopback.")
    return parts.geturl().rstrip("/")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
