"""Addresses, tokens, and the receiver as a GitHub App."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import responses

from cadre_audit import addresses
from cadre_audit.errors import ConfigError, Refused, Unavailable
from cadre_audit.model import Place, PostComment
from cadre_audit.trackers import github
from cadre_audit.trackers.github import app as app_module
from cadre_audit.trackers.github import settings
from cadre_audit.trackers.github.app import App
from cadre_audit.trackers.github.client import Client
from cadre_audit.trackers.traffic import Traffic
from cadre_audit.variables import APP_KEY_FILE
from tests.simulators.github import GitHubSimulator


@pytest.fixture
def hub():
    with GitHubSimulator(app=True) as simulator:
        simulator.create("Ticket")
        yield simulator


@pytest.fixture
def traffic():
    return Traffic({}, sleep=lambda seconds: None)


def tokens_issued(hub):
    return sum(request.path.endswith("/access_tokens") for request in hub.requests)


@pytest.mark.parametrize(
    ("api", "given", "graphql", "host"),
    [
        ("", "", "https://api.github.com/graphql", "github.com"),
        ("https://api.acme.ghe.com", "", "https://api.acme.ghe.com/graphql", "acme.ghe.com"),
        ("https://api.test/api/v3/", "", "https://api.test/api/graphql", "api.test"),
        ("https://g.test/api/v3", "https://g.test/gql", "https://g.test/gql", "g.test"),
        ("https://g.test", "https://g.test.example/gql", "https://g.test/graphql", "g.test"),
        ("https://g.test", "http://g.test/gql", "https://g.test/graphql", "g.test"),
    ],
)
def test_addresses_stay_on_the_configured_host(api, given, graphql, host):
    env = {"GITHUB_API_URL": api, "GITHUB_GRAPHQL_URL": given}
    assert (settings.graphql_url(env), addresses.github_site(env).partition("://")[2]) == (
        graphql,
        host,
    )


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for gh is a shell script")
def test_the_token_comes_from_the_environment_and_then_from_gh(tmp_path):
    env = {"PATH": str(tmp_path), "GITHUB_API_URL": "https://g.test/api/v3"}
    with pytest.raises(ConfigError, match=r"No token for g\.test"):
        settings.token(env)
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$1,$2,$3,$4"\n')
    (tmp_path / "gh").chmod(0o755)
    assert settings.token(env) == "auth,token,--hostname,g.test"
    assert settings.token({**env, "GH_TOKEN": "b\n"}) == "b"
    assert settings.token({**env, "GH_TOKEN": "b", "GITHUB_TOKEN": "a"}) == "a"


@pytest.mark.parametrize("token", ["secret\nmore", "secret…"])
def test_a_malformed_token_is_not_repeated(token):
    with pytest.raises(ConfigError) as error:
        settings.token({"GITHUB_TOKEN": token})
    assert "secret" not in str(error.value)


@responses.activate
def test_a_write_with_no_answer_is_sent_once():
    seen = []
    responses.post("https://g.test:443/labels", body=requests.ReadTimeout())
    env = {"GITHUB_API_URL": "https://g.test", "GITHUB_TOKEN": "t"}
    client = github.token_client(env, Traffic({}, on_response=lambda *each: seen.append(each)))
    with pytest.raises(Unavailable, match=r"No answer from g\.test \(ReadTimeout\)"):
        client.write("POST", "/labels", {})
    assert seen == [(0, None)]


def test_installations_and_places_are_paged(hub, traffic):
    names = [f"acme/r{index}" for index in range(150)]
    for number in range(100, 250):
        hub.install(number, *names[: number - 99])
    hub.suspend(100)
    app = App(hub.env())
    assert app.installations(traffic) == [hub.installation, *range(101, 250)]
    assert app.places(249, traffic) == [Place("github", name) for name in names]


def test_an_app_knows_its_own_comment(hub, traffic):
    tracker = App(hub.env()).connect(hub.place, hub.installation, traffic)
    tracker.write(tracker.read("1")[1], PostComment("ours"))
    hub.comment(1, "a workflow's", by="github-actions[bot]")
    comments = tracker.read("1")[1].comments
    assert [c.author for c in comments if c.by_us] == ["cadre-audit[bot]"]


def test_threads_share_one_token(hub, traffic):
    app = App(hub.env())
    ids = [str(hub.create("Ticket")) for _ in range(16)]
    hub.latency = 0.02

    def read(item_id):
        return app.connect(hub.place, hub.installation, traffic).read(item_id)[1].id

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, ids)) == ids
    assert tokens_issued(hub) == 1


def test_a_token_is_renewed_when_it_is_old_or_revoked(hub, traffic, monkeypatch):
    tracker = App(hub.env()).connect(hub.place, hub.installation, traffic)
    tracker.read("1")
    hub.suspend()
    with pytest.raises(Refused, match="suspended"):
        tracker.read("1")
    hub.unsuspend()
    hub.requests.clear()
    monkeypatch.setattr(app_module, "_TOKEN_SECONDS", 0)
    tracker.read("1")
    tracker.read("1")
    assert tokens_issued(hub) == 2


def test_a_bad_key_is_one_line_without_the_key(hub, tmp_path):
    key = Path(hub.env()[APP_KEY_FILE]).read_text()
    (tmp_path / "cut.pem").write_text(key[:500])
    (tmp_path / "empty.pem").touch()
    for setting in ("", key, tmp_path, tmp_path / "cut.pem", tmp_path / "empty.pem"):
        with pytest.raises(ConfigError, match=APP_KEY_FILE) as error:
            App({**hub.env(), APP_KEY_FILE: str(setting)})
        assert key[40:60] not in str(error.value)


def test_a_manifest_code_is_traded_once_with_no_credentials(hub, traffic):
    path = f"/app-manifests/{hub.register_manifest({})}/conversions"
    client = Client(hub.env(), None, traffic)
    assert client.write("POST", path)["id"] == hub.app_id
    with pytest.raises(Refused, match="404"):
        client.write("POST", path)
