"""Issues on GitHub and GitHub Enterprise Server: read by GraphQL, written by REST."""

from collections.abc import Mapping

from github import Auth

from cadre_audit.model import Place
from cadre_audit.trackers.github import settings
from cadre_audit.trackers.github.client import Client
from cadre_audit.trackers.github.tracker import GitHubTracker
from cadre_audit.trackers.protocol import Tracker
from cadre_audit.trackers.traffic import Traffic

__all__ = ["Client", "GitHubTracker", "connect", "token_client"]


def connect(place: Place, env: Mapping[str, str], traffic: Traffic) -> Tracker:
    return GitHubTracker(place, token_client(env, traffic))


def token_client(env: Mapping[str, str], traffic: Traffic) -> Client:
    """A client with the token of a workflow or a person."""
    return Client(env, Auth.Token(settings.token(env)), traffic)
