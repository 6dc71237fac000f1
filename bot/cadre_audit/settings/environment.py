"""The environment variables as typed values. Nothing else in the product reads them.

Each is parsed once, when it is first needed: a wrong ADO address must not stop a local check.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from cadre_audit.core.errors import ConfigError
from cadre_audit.settings import addresses, ado_identity, variables
from cadre_audit.settings.addresses import GitHubAddress
from cadre_audit.settings.ado_identity import AdoIdentity


class AdoToken(Struct, frozen=True):
    variable: str  # where it came from, for messages
    authorization: str  # the header's value


class AppKey(Struct, frozen=True):
    """What a GitHub App signs in with."""

    app_id: str
    pem: str


class Environment:
    """The process's settings. Each property raises `ConfigError` when its variable is wrong."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = dict(values)

    def with_value(self, name: str, value: str) -> "Environment":
        return Environment({**self._values, name: value})

    def text(self, name: str) -> str:
        """One variable, or "". Values from files often end in a newline, so it is trimmed."""
        return self.untrimmed(name).strip()

    def untrimmed(self, name: str) -> str:
        return self._values.get(name, "")

    @cached_property
    def github(self) -> GitHubAddress:
        return addresses.of_github(self.text(variables.GITHUB_URL), self.text("GITHUB_GRAPHQL_URL"))

    @cached_property
    def github_token(self) -> str:
        host = urlsplit(self.github.site).netloc
        token = next(filter(None, map(self.text, variables.GITHUB_TOKENS)), None)
        if not (token := token or self._token_of_gh(host)):
            raise ConfigError(f"No token for {host}: set GITHUB_TOKEN, or run `gh auth login`.")
        return _checked_token(token, "The GitHub token")

    @cached_property
    def github_app(self) -> AppKey | None:
        """The App's id and key, if set. It reads a file, so ask for it before dropping root."""
        app_id, key, key_file = map(
            self.text, (variables.APP_ID, variables.APP_KEY, variables.APP_KEY_FILE)
        )
        if not (app_id or key or key_file):
            return None
        if not app_id or bool(key) == bool(key_file):
            raise ConfigError(
                f"A GitHub App needs both {variables.APP_ID} and {variables.APP_KEY_FILE}, "
                f"or {variables.APP_KEY} in place of the file."
            )
        if key:
            return AppKey(app_id, _pem(key))
        try:
            return AppKey(app_id, Path(key_file).read_text("ascii", "replace"))
        except OSError as error:
            # The value is not repeated: it may be the key itself in place of a path.
            raise ConfigError(
                f"{variables.APP_KEY_FILE} names no readable file: {error.strerror}."
            ) from None

    @cached_property
    def ado_address(self) -> str | None:
        """The organisation or collection. A pipeline names its own."""
        for name in (variables.ADO_URL, "SYSTEM_COLLECTIONURI"):
            if url := self.text(name):
                return addresses.checked(url, name).replace(" ", "%20")
        return None

    @cached_property
    def ado_identity(self) -> AdoIdentity | None:
        """The identity that replaces any token. It may read a file, so ask before dropping root."""
        return ado_identity.load(self.text)

    @cached_property
    def ado_token(self) -> AdoToken:
        from base64 import b64encode

        personal, pipelines = variables.ADO_TOKENS
        if token := self.text(personal):
            pair = f":{_checked_token(token, personal)}"
            return AdoToken(personal, f"Basic {b64encode(pair.encode()).decode()}")
        if token := self.text(pipelines):
            return AdoToken(pipelines, f"Bearer {_checked_token(token, pipelines)}")
        raise ConfigError(
            f"Set {personal} to a token or, in a pipeline, {pipelines}. "
            f"For a service principal or a managed identity, set {variables.ADO_IDENTITY}."
        )

    @cached_property
    def seconds_per_write(self) -> float:
        per_minute = self.text(variables.WRITES_PER_MINUTE) or "60"
        if not per_minute.isdecimal() or not int(per_minute):
            raise ConfigError(f"{variables.WRITES_PER_MINUTE} must be a whole number above 0.")
        return 60 / int(per_minute)

    @cached_property
    def run_as(self) -> tuple[int, int] | None:
        """The user and group that the receiver becomes."""
        if not (setting := self.text(variables.RUN_AS)):
            return None
        if not (ids := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,9})", setting)):
            raise ConfigError(f"{variables.RUN_AS} must be UID:GID, such as 10001:10001.")
        return int(ids[1]), int(ids[2])

    @cached_property
    def secrets(self) -> frozenset[str]:
        """The values that no log may show."""
        return frozenset(filter(None, map(self.text, variables.SECRETS)))

    def masked(self, text: str) -> str:
        """The text with stars in place of each secret."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def _token_of_gh(self, host: str) -> str:
        import subprocess

        try:
            return subprocess.check_output(
                ["gh", "auth", "token", "--hostname", host],
                env=self._values,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                text=True,
                timeout=30,
            ).strip()
        except (OSError, subprocess.SubprocessError):
            return ""


def _pem(key: str) -> str:
    """Restores a key's line breaks, which some hosts turn into spaces or `\\n` in a variable."""
    parts = re.search(r"(-----BEGIN [A-Z ]+-----)([^-]+)(-----END [A-Z ]+-----)", key)
    if not parts:
        raise ConfigError(f"{variables.APP_KEY} must hold the App's private key, as PEM.")
    return "\n".join([parts[1], *re.sub(r"\\[rn]", " ", parts[2]).split(), parts[3], ""])


def _checked_token(token: str, source: str) -> str:
    # The HTTP library's own complaint would repeat the token.
    if not re.fullmatch(r"[!-~]+", token):
        raise ConfigError(f"{source} holds a space or another character that no token has.")
    return token
