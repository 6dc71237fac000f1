"""People at work on a simulator, and the bot that audits them."""

import inspect
import re
import uuid

from cadre_audit import trackers
from cadre_audit.app.reconcile import Auditor
from cadre_audit.core import labels
from cadre_audit.core.audit_comment import RECORD_LINE, approval, has_heading
from cadre_audit.core.clock import Clock
from cadre_audit.core.config import Config
from cadre_audit.reading.text import html_text
from cadre_audit.settings.environment import Environment
from cadre_audit.trackers.traffic import Traffic
from tools import builders

_HOLDER = r"session: \S+\nhost: \S+\nsince: \S+"


class SimulatedClock(Clock):
    def __init__(self, simulator):
        self.simulator = simulator
        self.on_sleep = lambda: None

    def now(self):
        return self.simulator.now()

    def sleep(self, seconds):
        self.on_sleep()
        self.simulator.advance(seconds=seconds)


class Team:
    """Has the simulator's verbs. Each takes a few seconds, so that their order can be told."""

    def __init__(self, simulator, *, days_ago=1):
        self.sim = simulator
        self.clock = SimulatedClock(simulator)
        simulator.advance(days=-days_ago)

    def __getattr__(self, name):
        found = getattr(self.sim, name)
        if inspect.ismethod(found) and "by" in inspect.signature(found).parameters:
            self.sim.advance(seconds=2)
        return found

    def text(self, **parts):
        return builders.body(self.kind, **parts)

    def orchestrator(self, name="Acme", text=None, *, owner="ada", **parts):
        text = self.text(**parts) if text is None else text
        title = labels.TITLE + name
        return self.create(title, text, by=owner, assignees=[owner], labels=[labels.MARKER])

    def ticket(self, *names):
        n = self.create("Fix the login")
        for name in names:
            self.label(n, labels.WORK + name)
        return n

    def write(self, n, *, by="ada", **parts):
        self.edit(n, by=by, body=self.text(**parts))

    def checkpoint(self, n, *, by="ada", **parts):
        return self.comment(n, builders.checkpoint(self.kind, self.now(), **parts), by=by)

    def env_with(self, token):
        return self.env() | {
            "GITHUB_TOKEN" if self.kind == "github" else "AZURE_DEVOPS_EXT_PAT": token
        }

    def auditor(self, **settings):
        self.sim.advance(seconds=2)
        traffic = Traffic(seconds_per_write=0.0006, sleep=self.clock.sleep)
        return Auditor(
            trackers.connect(self.place, Environment(self.env()), traffic),
            Config(**settings),
            clock=self.clock,
        )

    def check(self, n, **settings):
        return self.auditor(**settings).check(str(n)).report

    def fired(self, n, **settings):
        return [(finding.rule, finding.level) for finding in self.check(n, **settings).findings]

    def apply(self, n, **settings):
        """Audits with writes, and holds every run to this: a second one writes nothing."""
        report = self.auditor(**settings).settle(str(n)).report
        before = len(self.sim.writes)
        self.auditor(**settings).settle(str(n))
        assert self.sim.writes[before:] == []
        return report

    def audit_comments(self, n):
        return [
            comment
            for comment in self.comments(n)
            if comment.author == self.bot and has_heading(comment.text, self.place.traits)
        ]

    def audit_comment(self, n):
        (comment,) = self.audit_comments(n)
        return comment

    def marks(self, n):
        return {labels.name_in_mark(label) for label in self.labels(n)} - {None}

    def status(self, n):
        return {label.rpartition(":")[2] for label in self.labels(n) & {*labels.STATUS}}

    def resume(self, n, times=1):
        """The agent takes the Holder, and leaves the rest as it finds it."""
        for _ in range(times):
            self.sim.advance(seconds=2)
            holder = builders.held(str(uuid.uuid4()), self.now())
            self.sim.edit(n, body=re.sub(_HOLDER, holder, self.body(n)))

    def approve(self, n, *ids, by="ada", **settings):
        """With no ids, approves every open finding that has one."""
        ids = ids or [finding.id for finding in self.check(n, **settings).findings if finding.id]
        return self.comment(n, approval(*ids), by=by)

    def notifications(self, n, **settings):
        """Audits with writes, and returns the words of each comment that it posts."""
        before = {comment.id for comment in self.comments(n)}
        self.apply(n, **settings)
        return [words(each.text) for each in self.comments(n) if each.id not in before]


def words(comment):
    """The text of an audit comment without its record, and the same on each tracker."""
    return html_text(RECORD_LINE.sub("", comment)).replace("`", "")
