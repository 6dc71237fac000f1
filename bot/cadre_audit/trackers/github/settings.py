"""Where GitHub is, and the token for it."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from cadre_audit import addresses
from cadre_audit.errors import ConfigError
from cadre_audit.variables import GITHUB_TOKENS


def graphql_url(env: Mapping[str, str]) -> str:
    """A runner sets GITHUB_GRAPHQL_URL to its own GitHub, even when GITHUB_API_URL is another."""
    api = addresses.github_api(env)
    given = env.get("GITHUB_GRAPHQL_URL", "")
    if given.startswith("{0.scheme}://{0.netloc}/".format(urlsplit(api))):
        return addresses.checked(given, "GITHUB_GRAPHQL_URL")
    return api.removesuffix("/v3") + "/graphql"


def token(env: Mapping[str, str]) -> str:
    host = urlsplit(addresses.github_site(env)).netloc
    found = (next(filter(None, map(env.get, GITHUB_TOKENS)), None) or _gh_token(host, env)).strip()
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
