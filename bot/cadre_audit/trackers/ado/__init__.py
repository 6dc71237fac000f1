"""Work items on Azure DevOps Services and Server."""

from collections.abc import Mapping

from cadre_audit.model import Place
from cadre_audit.trackers.ado.client import Client
from cadre_audit.trackers.ado.tracker import AdoTracker
from cadre_audit.trackers.protocol import Tracker
from cadre_audit.trackers.traffic import Traffic

__all__ = ["Client", "connect"]


def connect(place: Place, env: Mapping[str, str], traffic: Traffic) -> Tracker:
    return AdoTracker(place, Client(env, traffic))
