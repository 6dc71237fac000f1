"""All I/O with the places that hold items. Each client is imported only when it is used."""

from typing import TYPE_CHECKING

from cadre_audit.core.model import Place
from cadre_audit.settings.environment import Environment

if TYPE_CHECKING:
    from cadre_audit.trackers.protocol import Tracker
    from cadre_audit.trackers.traffic import Traffic


def connect(place: Place, env: Environment, traffic: "Traffic | None" = None) -> "Tracker":
    """The tracker of a place, with the address and token that `env` gives."""
    if place.tracker == "local":
        from cadre_audit.trackers.local import LocalTracker

        return LocalTracker(place)
    from cadre_audit.trackers.traffic import Traffic

    traffic = traffic or Traffic(env.seconds_per_write)
    if place.tracker == "github":
        from cadre_audit.trackers.github.client import token_client
        from cadre_audit.trackers.github.tracker import GitHubTracker

        return GitHubTracker(place, token_client(env, traffic))

    from cadre_audit.trackers.ado.client import Client
    from cadre_audit.trackers.ado.tracker import AdoTracker

    return AdoTracker(place, Client(env, traffic))
