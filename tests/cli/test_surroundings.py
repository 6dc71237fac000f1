"""Faults of the surroundings, in a real process: each is one line and exit code 2."""

import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cadre_audit.app import reconcile
from cadre_audit.cli import rules
from tools.builders import body, row
from tools.simulators.ado import AdoSimulator
from tools.simulators.github import GitHubSimulator

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and OpenSSL")


def run(*arguments, env=(), **options):
    own = {name: value for name, value in os.environ.items() if "_CA_BUNDLE" not in name}
    return subprocess.run(
        [sys.executable, "-m", "cadre_audit", *arguments],
        env=own | dict(env),
        check=False,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )


def the_line(done):
    (line,) = done.stderr.decode().splitlines()
    assert done.returncode == 2
    return line


@pytest.mark.parametrize("command", ["rules", "--help"])
def test_a_full_disk(command):
    with Path("/dev/full").open("wb") as full:
        assert "No space left" in the_line(run(command, stdout=full))


@pytest.mark.parametrize("command", ["--no-such-option", "gate"])
def test_a_fault_that_cannot_be_written_keeps_its_exit_code(command):
    with Path("/dev/full").open("wb") as full:
        assert run(command, stderr=full, input=b"", env={"PYTHONUNBUFFERED": ""}).returncode == 2


def test_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert "Broken pipe" in the_line(run("rules", stdout=pipe))


def test_output_is_utf8_whatever_the_locale():
    draft = body(rows=[row(by="東京")]).encode()
    options = ("-", "--owner", "ada", "--format", "markdown")
    done = run("check", *options, input=draft, env={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, "東京".encode() in done.stdout) == (1, True)


def write_certificate(path, key=None):
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Acme")
    dates = (now - timedelta(days=1), now + timedelta(days=1))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)


@pytest.mark.parametrize("kind", [GitHubSimulator, AdoSimulator])
def test_a_companys_own_certificate(kind, tmp_path):
    write_certificate(own := tmp_path / "acme.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(own)
    simulator = kind()
    simulator._server.socket = context.wrap_socket(simulator._server.socket, server_side=True)
    with simulator:
        env = {name: value.replace("http:", "https:") for name, value in simulator.env().items()}

        def check(**more):
            return run("check", simulator.target(), env=env | more)

        assert check(SSL_CERT_FILE=str(own)).returncode == 0
        assert "is not trusted" in (line := the_line(check()))
        assert "SSL_CERT_FILE" in line
        assert "absent.pem" in the_line(check(REQUESTS_CA_BUNDLE="absent.pem"))


def test_a_local_check_loads_no_certificates():
    options = {"input": body().encode(), "env": {"PYTHONPROFILEIMPORTTIME": "1"}}
    imports = run("check", "-", "--owner", "ada", **options).stderr
    assert (b"click" in imports, b"truststore" in imports) == (True, False)


def test_verbose_shows_each_request_and_no_secret(team, cli):
    n, secret = team.orchestrator(), team.token_of(team.bot)
    quiet = cli("check", team.target(n), env=team.env())
    team.requests.clear()
    result = cli("check", team.target(n), "--verbose", env=team.env())
    assert (result.stdout, quiet.stderr, secret in result.output) == (quiet.stdout, "", False)
    assert result.stderr.count('HTTP/1.1" 200') == len(team.requests)


@pytest.mark.parametrize("in_an_item", [False, True])
def test_a_bug_is_one_line_and_verbose_adds_its_frames(cli, clone, monkeypatch, in_an_item):
    words = "whatever the error holds"

    def our_own_slip(*_, **__):
        raise KeyError(words)

    monkeypatch.setattr(rules, "by_family", our_own_slip)
    monkeypatch.setattr(reconcile, "plan", our_own_slip)
    command = "check" if in_an_item else "rules"
    quiet, verbose = cli(command), cli("--verbose", command)
    assert (quiet.exit_code, quiet.stderr.count("\n"), "KeyError" in quiet.stderr) == (2, 1, True)
    assert ("in our_own_slip" in verbose.stderr, words in verbose.stderr) == (True, False)
