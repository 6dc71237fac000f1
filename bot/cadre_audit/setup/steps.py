"""What `init` has to do for a place. Whatever is there already is left as it is."""

import re
import secrets
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from msgspec import Struct

from cadre_audit.core.errors import ConfigError
from cadre_audit.core.model import Place
from cadre_audit.settings import addresses
from cadre_audit.settings.environment import Environment
from cadre_audit.settings.variables import (
    ADO_SECRET,
    ADO_URL,
    APP_ID,
    APP_KEY_FILE,
    GITHUB_SECRET,
    TARGETS,
)
from cadre_audit.setup import templates
from cadre_audit.trackers.ado.events import EVENT_TYPES
from cadre_audit.trackers.traffic import Traffic


class Step(Struct, frozen=True):
    description: str
    run: Callable[[], str]  # returns what the person must do next


def for_scheduler(place: Place, root: Path, source: str | None, env: Environment) -> list[Step]:
    """The steps that write the workflow on GitHub, or the pipeline on ADO."""
    name = templates.name_in(root, place.tracker)
    if (root / name).exists():
        text = (root / name).read_text("utf-8", "replace")
        if source and not re.search(rf"(?<![\w.-]){re.escape(source)}(?![\w./-])", text):
            raise ConfigError(f"{name} exists and names another source. Edit it, or delete it.")
        return []
    source = source or templates.installed_source()
    if place.tracker == "github":
        own_server = env.github.is_enterprise_server
    else:
        own_server = bool(env.ado_address and addresses.is_ado_server(env.ado_address))
    text = templates.render(place.tracker, source or templates.UNPINNED, own_server=own_server)

    def write() -> str:
        _create(root / name, text)
        pin = "" if source else f"Replace {templates.UNPINNED} in it with your copy's address. "
        then = "" if place.tracker == "github" else ", then make a pipeline from it"
        return f"{pin}Commit {name} to the default branch{then}."

    return [Step(f"Write {name}" + (f", which runs {source}" if source else ""), write)]


def for_github_receiver(
    place: Place,
    receiver: str,
    folder: Path,
    env: Environment,
    visit: Callable[[str], object],
) -> list[Step]:
    from cadre_audit.setup import github_app

    settings, key = folder / "github.env", folder / "github-app.pem"
    heading = f"# For {place.name.partition('/')[0].lower()} at {receiver}\n"
    if settings.exists():
        if settings.read_text("utf-8", "replace").startswith(heading):
            return []
        raise ConfigError(f"{settings} is for another owner or address. Move it and the key away.")
    if key.exists():
        raise ConfigError(f"{key} exists without {settings}. Move it away to register a new App.")

    def register() -> str:
        # GitHub hands out the key once, so find out first whether it can be kept.
        _make_private(folder)
        app = github_app.register(place.owner.name, receiver, env, visit)
        _create(key, app.pem, 0o600)
        values = {
            "GITHUB_API_URL": env.github.api,
            APP_ID: str(app.id),
            APP_KEY_FILE: str(key.resolve()),
            GITHUB_SECRET: app.webhook_secret,
        }
        _create(settings, heading + _as_env_file(values), 0o600)
        return f"Start the receiver with {settings}, then install the App: {app.html_url}"

    rights = "may write issues and read contents"
    return [Step(f"Register a GitHub App that {rights}, and keep its key in {folder}/", register)]


def for_ado_receiver(place: Place, receiver: str, folder: Path, env: Environment) -> list[Step]:
    from cadre_audit.setup.subscriptions import HOOK_PATH, Subscriptions
    from cadre_audit.trackers.ado.client import Client

    client, url, settings = (
        Client(env, Traffic(env.seconds_per_write)),
        receiver + HOOK_PATH,
        folder / "ado.env",
    )
    subscriptions = Subscriptions(client, place.name)
    existing = subscriptions.existing()
    present = {each.event_type for each in existing if each.url == url}
    moved = ""
    if any(each.url != url for each in existing):
        moved = " Delete the subscriptions to another receiver, under Service hooks."
    if present == set(EVENT_TYPES):
        return []
    steps = []
    kept = (
        re.findall(f"{ADO_SECRET}='?([^'\n]+)", settings.read_text()) if settings.exists() else []
    )
    if not (secret := env.text(ADO_SECRET) or next(iter(kept), "")):
        if present or settings.exists():
            raise ConfigError(f"Set {ADO_SECRET} to the password that the receiver already has.")
        secret = secrets.token_urlsafe()
        values = {ADO_URL: client.address, TARGETS: place.target()}

        def keep() -> str:
            _make_private(folder)
            _create(settings, _as_env_file({**values, ADO_SECRET: secret}), 0o600)
            return f"Start the receiver with {settings} and an identity or token of its own."

        steps.append(Step(f"Write a new hook password to {settings}", keep))

    def subscribe(event: str) -> str:
        subscriptions.create(event, url, secret)
        return f"The receiver's {TARGETS} must list {place.target()}.{moved}"

    return steps + [
        Step(f"Subscribe {url} to {event}", partial(subscribe, event))
        for event in EVENT_TYPES
        if event not in present
    ]


def _make_private(folder: Path) -> None:
    folder.mkdir(0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        _create(folder / ".gitignore", "*\n")


def _as_env_file(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())


def _create(path: Path, text: str, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode, exist_ok=False)
    path.write_text(text, "utf-8")
