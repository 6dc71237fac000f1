"""What `serve` and `worker` read from the environment, checked before anything starts."""

from collections.abc import Mapping

from msgspec import Struct
from sqlalchemy import URL

from cadre_audit import targets
from cadre_audit.config import Config
from cadre_audit.errors import ConfigError
from cadre_audit.model import Place
from cadre_audit.quoting import quote
from cadre_audit.server import database
from cadre_audit.server.store import place_key
from cadre_audit.trackers.github.app import App
from cadre_audit.trackers.traffic import seconds_per_write
from cadre_audit.variables import (
    ADO_SECRET,
    ADO_TOKENS,
    APP_ID,
    APP_KEY_FILE,
    GITHUB_SECRET,
    GITHUB_TOKENS,
    PAGE_PASSWORD,
    TARGETS,
)


class Settings(Struct, frozen=True, kw_only=True):
    env: Mapping[str, str]
    fallback: Config
    database_url: URL
    targets: Mapping[str, Place]  # by `place_key`
    app: App | None
    seconds_per_write: float
    # Each is empty when its endpoint is off.
    github_secret: bytes
    ado_secret: bytes
    page_password: bytes

    def __repr__(self) -> str:
        return "Settings(...)"

    @property
    def secrets(self) -> set[str]:
        named = (GITHUB_SECRET, ADO_SECRET, PAGE_PASSWORD, *GITHUB_TOKENS, *ADO_TOKENS)
        url = self.database_url
        passwords = (url.password or "", *url.normalized_query.get("password", ()))
        return {*(self.env.get(name, "").strip() for name in named), *passwords} - {""}

    def listed(self, tracker: str) -> list[Place]:
        return [place for place in self.targets.values() if place.tracker == tracker]

    def account_for(self, place: Place, installation: int | None = None) -> str | None:
        """Whose credentials reach the place. None when it is not ours to audit."""
        is_listed = place_key(place) in self.targets
        if place.tracker == "github" and self.app:
            is_wanted = is_listed or not self.listed("github")
            return str(installation) if installation and is_wanted else None
        return place.tracker if is_listed else None

    def require_a_hook(self) -> None:
        if not (self.github_secret or self.ado_secret):
            raise ConfigError(f"Set {GITHUB_SECRET} or {ADO_SECRET}: a hook with no secret is off.")

    def require_targets(self) -> None:
        if not (self.targets or self.app):
            raise ConfigError(
                f"Set {TARGETS} to what is to be audited, such as gh:OWNER/REPO,ado:PROJECT, "
                f"or {APP_ID} and {APP_KEY_FILE} for a GitHub App."
            )


def load(env: Mapping[str, str], fallback: Config) -> Settings:
    """Reads the App's key file too, so call it before dropping root."""
    listed = [_place(text, env) for text in env.get(TARGETS, "").split(",") if text.strip()]
    return Settings(
        env=env,
        fallback=fallback,
        database_url=database.parse_url(env.get(database.SETTING) or "sqlite:///cadre-audit.db"),
        targets={place_key(place): place for place in listed},
        app=App(env) if env.get(APP_ID) or env.get(APP_KEY_FILE) else None,
        seconds_per_write=seconds_per_write(env),
        github_secret=_secret(env, GITHUB_SECRET),
        ado_secret=_secret(env, ADO_SECRET),
        page_password=_secret(env, PAGE_PASSWORD),
    )


def _place(text: str, env: Mapping[str, str]) -> Place:
    try:
        place, item_id = targets.remote(text.strip(), env)
    except ConfigError as error:
        raise ConfigError(f"{TARGETS}: {error}") from None
    if item_id:
        raise ConfigError(f"{TARGETS} takes repositories and projects; {quote(text)} is one item.")
    return place


def _secret(env: Mapping[str, str], name: str) -> bytes:
    # A secret that came from a file often ends in a newline that its other copy lacks.
    return env.get(name, "").strip().encode(errors="surrogateescape")
