"""Which config a command goes by."""

import pytest

from cadre_audit.audit.rules import RULES
from cadre_audit.core.config import Config
from cadre_audit.settings import clone_config, config_layers
from tests.cli.clones import adopt, git, rules
from tools.builders import body, local_file, row

POLICY = "grants: {session-only: [merge]}\n"
JSON = ("--format", "json")


class TestOnGitHub:
    @pytest.fixture
    def run(self, on_github, cli, tmp_path):
        on_github.orchestrator(rows=[row()])

        def run(base):
            (tmp_path / "base.yml").write_text(base)
            options = ("--config", tmp_path / "base.yml", "--apply", *JSON)
            return cli("check", on_github.target(), *options, env=on_github.env())

        return run

    def test_an_unrelated_key_leaves_the_policy_standing(self, on_github, run):
        on_github.sim.config_text = "stale-days: 14"
        assert rules(run(POLICY)) == {"1": ["ledger-policy"]}

    @pytest.mark.parametrize(
        "own", ["grants: {session-only: []}", "rules: {ledger-policy: off}", "[", b"\xff", {}]
    )
    def test_a_try_at_a_lock_is_in_the_comment_and_the_base_holds(self, on_github, run, own):
        on_github.sim.config_text = own
        assert set(rules(run(POLICY + "locked: [grants]"))["1"]) == {
            "ledger-policy",
            "config-locked",
        }
        assert "config-locked" in on_github.audit_comment(1).text

    def test_yaml_is_read_and_both_files_are_an_error(self, on_github, run):
        on_github.sim.config_yaml_text = POLICY
        assert rules(run("")) == {"1": ["ledger-policy"]}
        on_github.sim.config_text = ""
        result = run("")
        assert (result.exit_code, "Keep one of them" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "path", [".github/cadre-audit.yml", ".github/cadre-audit.yaml", "cadre-audit.yml"]
)
def test_a_clones_config_serves_drafts_files_and_ado(clone, cli, on_ado, monkeypatch, path):
    (clone / path).write_text(POLICY)
    (clone / ".cadre/orchestrators/acme.md").write_text(local_file(body(rows=[row()])))
    on_ado.orchestrator(rows=[row()])
    monkeypatch.chdir("docs")
    draft = cli("check", "-", "--owner", "ada", *JSON, input=body(rows=[row()]))
    assert rules(draft) == {"-": ["ledger-policy"]}
    assert rules(cli("check", on_ado.target(), *JSON, env=on_ado.env())) == {"1": ["ledger-policy"]}
    monkeypatch.chdir(clone.parent)
    assert rules(cli("check", clone, *JSON)) == {"acme": ["ledger-policy"]}


def test_fix_sees_the_config_that_the_ado_pipeline_does(clone, cli, on_ado):
    adopt(clone, on_ado)
    as_owner = on_ado.env_with(on_ado.token_of("ada"))
    on_ado.write(on_ado.orchestrator(), by="bob", rows=[row()])
    (clone / ".github/cadre-audit.yml").write_text("stale-days: 3")
    assert "--write" in cli("fix", "1", env=as_owner).output
    (clone / "cadre-audit.yml").write_text("trusted: [bob]\nlocked: [trusted]")
    pipeline = cli("check", on_ado.target(), "--config", "cadre-audit.yml", *JSON, env=on_ado.env())
    assert rules(pipeline) == {"1": []}
    assert "no safe repair" in cli("fix", "1", env=as_owner).output


@pytest.mark.parametrize("item", [None, 1])
def test_a_broken_config_takes_the_pass_off_on_each_tracker(clone, cli, team, item):
    team.apply(team.orchestrator())
    (clone / "cadre-audit.yml").write_text("trust: [bob]")
    team.sim.config_text = "trust: [bob]"
    assert cli("check", team.target(item), env=team.env()).exit_code == 2
    assert team.status(1) == {"pass"}
    result = cli("check", team.target(item), "--apply", env=team.env())
    assert (result.exit_code, "`trusted`?" in result.stderr, team.status(1)) == (2, True, set())


def test_both_spellings_in_a_clone_are_an_error(clone, cli):
    (clone / ".github/cadre-audit.yml").touch(), (clone / ".github/cadre-audit.yaml").touch()
    result = cli("check")
    assert (result.exit_code, "Keep one of them" in result.stderr) == (2, True)


def test_the_committed_config_is_the_default_branchs(clone):
    def days(**how):
        file = clone_config.find(clone, for_ado=True, **how)
        return config_layers.in_force(Config(), file, RULES).stale_days

    def commit(text):
        (clone / "cadre-audit.yml").write_text(text)
        git(clone, "add", "."), git(clone, "commit", "-m", "Config")

    assert days(committed=True) == Config().stale_days
    git(clone, "switch", "-c", "develop")
    commit("stale-days: 1")
    assert days(committed=True) == 1
    git(clone, "branch", "main")
    git(clone, "switch", "-c", "work")
    commit("stale-days: 2")
    (clone / "cadre-audit.yml").write_text("stale-days: 3")
    assert (days(committed=True), days()) == (1, 3)
    git(clone, "update-ref", "refs/remotes/origin/trunk", "work")
    git(clone, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert days(committed=True) == 2
