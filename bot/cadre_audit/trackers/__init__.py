"""All I/O with the places that hold items. Each client is imported only when it is used."""

from collections.abc import Mapping

from cadre_audit.model import Place
from cadre_audit.trackers.protocol import Tracker
from cadre_audit.trackers.traffic import Traffic


def connect(place: Place, env: Mapping[str, str], traffic: Traffic | None = None) -> Tracker:
    """The tracker of a place, with the address and token that `env` gives."""
    if place.tracker == "local":
        from cadre_audit.trackers.local import LocalTracker

        return LocalTracker(place)
    if place.tracker == "github":
        from cadre_audit.trackers import github

        return github.connect(place, env, traffic or Traffic(env))

    from cadre_audit.trackers import ado

    return ado.connect(place, env, traffic or Traffic(env))
