"""Where GitHub is, and the token for it."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from cadre_audit.errors import ConfigError
from cadre_audit.trackers.traffic import api_address


def api_url(env: Mapping[str, str]) -> str:
    return api_address(env.get("GITHUB_API_URL") or "https://api.github.com", "GITHUB_API_URL")


def graphql_url(env: Mapping[str, str]) -> str:
    """A runner sets GITHUB_GRAPHQL_URL to its own GitHub, even when GITHUB_API_URL is another."""
    api = api_url(env)
    given = env.get("GITHUB_GRAPHQL_URL", "")
    if given.startswith("{0.scheme}://{0.netloc}/".format(urlsplit(api))):
        return api_address(given, "GITHUB_GRAPHQL_URL")
    return api.removesuffix("/v3") + "/graphql"


def web_host(env: Mapping[str, str]) -> str:
    """The host in the addresses that people see. Enterprise Server has its API on the same one."""
    api = urlsplit(api_url(env))
    return api.netloc.lower() if api.path else api.netloc.lower().removeprefix("api.")


def token(env: Mapping[str, str]) -> str:
    host = web_host(env)
    found = (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or _gh_token(host, env)).strip()
    if not found:
        raise ConfigError(f"No token for {host}: set GITHUB_TOKEN, or run `gh auth login`.")
    # The HTTP library's own complaint would repeat the token.
    if not re.fullmatch(r"[!-~]+", found):
        raise ConfigError("The GitHub token holds a space or a character that no token has.")
    return found


def _gh_token(host: str, env: Mapping[str, str]) -> str:
    import subprocess

    try:
        return subprocess.check_output(
            ["gh", "auth", "token", "--hostname", host],
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=30,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
