"""A stand-in for GitHub that holds one repository, acme/widgets.

`GitHubSimulator(app=True)` is set up as a GitHub App, `enterprise=True` serves Enterprise
Server's paths, and `bot="ada"` makes our token a person's. Besides the verbs in base.py:

    comment(..., association="NONE")      a stranger's comment; people are members by default
    erase_revision(n, index)              0 is the original
    create(..., pull_request=True)        lock_issue(n)    transfer(n)    delete_account(login)
    create_label(name)    rename_label(name, to)    delete_label(name)    find_label(name)
    token_of(login)       rate_limit(seconds)
    install(id, *repositories)    suspend(id)    unsuspend(id)    uninstall(id)
    register_manifest(manifest) -> the code that GitHub hands back through the browser

and these attributes are there to be set:

    config_text    the config file: text, bytes for a binary file, {} for a folder
    permissions    what every token may do, as an App's permissions
    archived       repository (a new name for it)       broken (numbers that fail to load)
    max_nodes      a query that returns more gets `timeout_response`
"""

import itertools
import secrets
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory

from cadre_audit.model import Place
from tests.simulators import github_app, github_graphql, github_rest
from tests.simulators import github_payloads as payloads
from tests.simulators.base import Response, Simulator
from tests.simulators.github_rest import Rejection
from tests.simulators.github_state import Comment, Event, Installation, Issue, Label, Revision


def _change(verb):
    @wraps(verb)
    def locked(self, *args, **options):
        with self._delivering(), self.lock:
            return verb(self, *args, **options)

    return locked


class GitHubSimulator(Simulator):
    kind = "github"
    place = Place("github", "acme/widgets")
    app_id = 4242
    installation = 77

    def __init__(self, *, bot=None, app=False, enterprise=False):
        super().__init__()
        self.bot = bot or ("cadre-audit[bot]" if app else "github-actions[bot]")
        self._rest_path = "/api/v3" if enterprise else ""
        self._graphql_path = "/api/graphql" if enterprise else "/graphql"
        self.api_url = self.url + self._rest_path

        self.repository = self.place.name
        self.config_text = None
        self.archived = False
        self.permissions = {"issues": "write", "contents": "read", "metadata": "read"}
        self.broken = set()
        self.max_nodes = None
        self.timeout_response = Response(502, {"message": "We couldn't respond in time."})

        self.issues = {}
        self.issue_of_comment = {}
        self.repository_labels = {}  # by lower-case name
        self.tokens = {}  # each to its login and installation
        self.installations = {self.installation: Installation([self.repository])} if app else {}
        self.app_events = ["issues", "issue_comment", "label"]
        self.manifests = {}
        self._key_folder = TemporaryDirectory() if app else None
        self._accounts = {}
        self._deleted_accounts = set()
        self._limits = []
        self._ids = itertools.count(2**32 + 1)
        self._outbox = threading.local()

    def __exit__(self, *details):
        super().__exit__(*details)
        if self._key_folder:
            self._key_folder.cleanup()

    def env(self):
        if not self._key_folder:
            return {"GITHUB_API_URL": self.api_url, "GITHUB_TOKEN": self.token_of(self.bot)}
        key_file = Path(self._key_folder.name, "app.pem")
        if not key_file.exists():
            key_file.write_text(github_app.private_key())
        return {
            "GITHUB_API_URL": self.api_url,
            "CADRE_AUDIT_GITHUB_APP_ID": str(self.app_id),
            "CADRE_AUDIT_GITHUB_APP_KEY_FILE": str(key_file),
        }

    def token_of(self, login):
        token = f"ghp_simulated{self.account_id(login)}"
        self.tokens[token] = (login, None)
        return token

    # What a test wants to know

    def body(self, n):
        return self._issue(n).body

    def labels(self, n):
        with self.lock:
            return {label.name for label in self._issue(n).labels}

    def comments(self, n):
        return list(self._issue(n).comments)

    def find_label(self, name):
        return self.repository_labels.get(name.lower())

    def find_comment(self, n, id):
        return next(comment for comment in self._issue(n).comments if comment.id == str(id))

    # What people do to issues

    @_change
    def create(self, title, body="", *, by="ada", assignees=(), labels=(), pull_request=False):
        n = len(self.issues) + 1
        issue = self.issues[n] = Issue(n, title, body, by, self.stamp(), pull_request)
        # The first payload already shows the labels and assignees; their own events follow it.
        issue.labels = list(dict.fromkeys(self._label_named(name, by) for name in labels))
        issue.assignees = list(assignees)
        self._announce(issue, "opened", by)
        for label in issue.labels:
            label.issues.add(issue)
            self._record(issue, "labeled", by, label, label=payloads.label(label))
        for login in issue.assignees:
            self._record(issue, "assigned", by, login, assignee=payloads.user(self, login))
        return n

    @_change
    def edit(self, n, *, by="ada", body=None, title=None):
        issue, changes = self._issue(n), {}
        if title not in (None, issue.title):
            changes["title"] = {"from": issue.title}
            self._log(issue, "RENAMED_TITLE_EVENT", by, issue.title)
            issue.title = title
        if body not in (None, issue.body):
            changes["body"] = {"from": issue.body}
            history = issue.revisions
            if not history:
                history.append(Revision(next(self._ids), issue.body, issue.author, issue.created))
            history.append(Revision(next(self._ids), body, by, self.stamp()))
            del history[1:-99]
            issue.body = body
        if changes:
            self._announce(issue, "edited", by, changes=changes)

    @_change
    def erase_revision(self, n, index, *, by="ada"):
        """GitHub has no webhook for this."""
        self._issue(n).revisions[index].erased = self.stamp()

    @_change
    def assign(self, n, *logins, by="ada"):
        """Leaves exactly these people assigned."""
        issue = self._issue(n)
        for login in [login for login in issue.assignees if login not in logins]:
            issue.assignees.remove(login)
            self._record(issue, "unassigned", by, login, assignee=payloads.user(self, login))
        for login in [login for login in logins if login not in issue.assignees]:
            issue.assignees.append(login)
            self._record(issue, "assigned", by, login, assignee=payloads.user(self, login))

    @_change
    def label(self, n, name, *, by="ada"):
        issue, label = self._issue(n), self._label_named(name, by)
        if label not in issue.labels:
            issue.labels.append(label)
            label.issues.add(issue)
            self._record(issue, "labeled", by, label, label=payloads.label(label))

    @_change
    def unlabel(self, n, name, *, by="ada"):
        issue, label = self._issue(n), self.find_label(name)
        if label in issue.labels:
            issue.labels.remove(label)
            label.issues.remove(issue)
            self._record(issue, "unlabeled", by, label, label=payloads.label(label))

    @_change
    def close(self, n, *, by="ada"):
        if not (issue := self._issue(n)).closed:
            issue.closed = True
            self._record(issue, "closed", by)

    @_change
    def reopen(self, n, *, by="ada"):
        if (issue := self._issue(n)).closed:
            issue.closed = False
            self._record(issue, "reopened", by)

    @_change
    def lock_issue(self, n, *, by="ada"):
        self._issue(n).locked = True
        self._announce(self._issue(n), "locked", by)

    @_change
    def delete(self, n, *, by="ada"):
        self._issue(n).gone = "deleted"
        self._announce(self._issue(n), "deleted", by)

    @_change
    def transfer(self, n, *, by="ada"):
        issue = self._issue(n)
        issue.gone = "transferred"
        changes = {
            "new_issue": {**payloads.issue(self, issue), "number": 1},
            "new_repository": payloads.repository(self, "acme/elsewhere"),
        }
        self._announce(issue, "transferred", by, changes=changes)

    @_change
    def comment(self, n, text, *, by="ada", association=None):
        issue = self._issue(n)
        association = association or ("MEMBER" if by and not by.endswith("[bot]") else "NONE")
        comment = Comment(str(next(self._ids)), by, text, self.stamp(), association)
        issue.comments.append(comment)
        self.issue_of_comment[comment.id] = issue
        self._announce_comment(issue, comment, "created", by)
        return comment.id

    @_change
    def edit_comment(self, n, id, text, *, by="ada"):
        comment = self.find_comment(n, id)
        if text != comment.text:
            changes = {"body": {"from": comment.text}}
            comment.text, comment.editor, comment.edited = text, by, self.stamp()
            self._announce_comment(self._issue(n), comment, "edited", by, changes=changes)

    @_change
    def delete_comment(self, n, id, *, by="ada"):
        issue, comment = self._issue(n), self.find_comment(n, id)
        issue.comments.remove(comment)
        del self.issue_of_comment[comment.id]
        self._log(issue, "COMMENT_DELETED_EVENT", by, comment.author)
        self._announce_comment(issue, comment, "deleted", by)

    # What people do to the repository and their accounts

    @_change
    def create_label(self, name, color="ededed", description=None, *, by="ada"):
        label = Label(next(self._ids), name, color, description)
        self.repository_labels[name.lower()] = label
        self._emit("label", "created", by, label=payloads.label(label))
        return label

    @_change
    def rename_label(self, name, to, *, by="ada"):
        label = self.repository_labels[to.lower()] = self.repository_labels.pop(name.lower())
        changes = {"name": {"from": label.name}}
        label.name = to
        self._emit("label", "edited", by, label=payloads.label(label), changes=changes)

    @_change
    def delete_label(self, name, *, by="ada"):
        label = self.repository_labels.pop(name.lower())
        for issue in self.issues.values():
            issue.labels = [own for own in issue.labels if own is not label]
            issue.events = [event for event in issue.events if event.subject is not label]
        self._emit("label", "deleted", by, label=payloads.label(label))

    @_change
    def delete_account(self, login):
        self._deleted_accounts.add(login)
        for issue in self.issues.values():
            issue.assignees = [own for own in issue.assignees if own != login]

    # What people do to the App

    def register_manifest(self, manifest):
        code = secrets.token_hex(20)
        self.manifests[code] = manifest
        return code

    @_change
    def install(self, id, *repositories, by="ada"):
        self.installations[id] = Installation(list(repositories))
        self._announce_installation(id, "created", by)

    @_change
    def suspend(self, id=installation, *, by="ada"):
        self.installations[id].suspended = True
        self._revoke_tokens(id)
        self._announce_installation(id, "suspend", by)

    @_change
    def unsuspend(self, id=installation, *, by="ada"):
        self.installations[id].suspended = False
        self._announce_installation(id, "unsuspend", by)

    @_change
    def uninstall(self, id=installation, *, by="ada"):
        self._announce_installation(id, "deleted", by)
        self._revoke_tokens(id)
        del self.installations[id]

    def _revoke_tokens(self, id):
        self.tokens = {token: whose for token, whose in self.tokens.items() if whose[1] != id}

    # The API

    def rate_limit(self, seconds, *, times=1, secondary=False):
        """Turns the next requests down, each in the form that its endpoint uses."""
        self._limits += [(seconds, secondary)] * times

    def is_write(self, request):
        asks_only = request.path == self._graphql_path or request.path.endswith("/access_tokens")
        return request.method != "GET" and not asks_only

    def answer(self, request):
        with self._delivering():
            return super().answer(request)

    def handle(self, request):
        if self._limits:
            return self._limited(request, *self._limits.pop(0))
        try:
            response = self._route(request)
        except Rejection as rejection:
            response = rejection.response
        quota = {"X-RateLimit-Limit": 5000, "X-RateLimit-Remaining": 4999}
        return Response(response.status, response.body, {**quota, **response.headers})

    def _route(self, request):
        token = request.headers.get("Authorization", "").rpartition(" ")[2]
        path = request.path.removeprefix(self._rest_path)
        if request.path != self._graphql_path and not request.path.startswith(self._rest_path):
            raise Rejection(404, "Not Found")
        if path.split("/")[1] in ("app", "app-manifests"):
            return github_app.answer(self, request, path, token)
        if token not in self.tokens:
            raise Rejection(401, "Bad credentials")
        login, installation = self.tokens[token]
        if request.path == self._graphql_path:
            return github_graphql.answer(self, request, login)
        if path == "/installation/repositories":
            return github_app.repositories(self, request, installation)
        return github_rest.answer(self, request, path, login)

    def _limited(self, request, seconds, secondary):
        if secondary:
            message = "You have exceeded a secondary rate limit."
            return Response(403, {"message": message}, {"Retry-After": seconds})
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time() + seconds)}
        error = {"message": "API rate limit exceeded"}
        if request.path == self._graphql_path:
            return Response(200, {"errors": [{"type": "RATE_LIMITED", **error}]}, headers)
        return Response(403, error, headers)

    # What the endpoints share

    def stamp(self, later=timedelta()):
        return (self.now() + later).strftime("%Y-%m-%dT%H:%M:%SZ")

    def account_id(self, login):
        with self.lock:
            return self._accounts.setdefault(login.lower(), 1000 + len(self._accounts))

    def visible(self, login):
        return None if login in self._deleted_accounts else login

    def address_of(self, issue, comment=None):
        anchor = f"#issuecomment-{comment.id}" if comment else ""
        return f"{self.url}/{self.repository}/issues/{issue.number}{anchor}"

    def _issue(self, n):
        return self.issues[int(n)]

    def _label_named(self, name, by):
        return self.find_label(name) or self.create_label(name, by=by)

    # The timeline and webhooks

    def _log(self, issue, type, by, subject=None):
        issue.events.append(Event(next(self._ids), type, self.stamp(), by, subject))

    def _record(self, issue, action, by, subject=None, **details):
        self._log(issue, f"{action.upper()}_EVENT", by, subject)
        self._announce(issue, action, by, **details)

    def _announce(self, issue, action, by, **details):
        name, key = ("pull_request",) * 2 if issue.is_pull_request else ("issues", "issue")
        self._emit(name, action, by, **{key: payloads.issue(self, issue)}, **details)

    def _announce_comment(self, issue, comment, action, by, **details):
        details["comment"] = payloads.comment(self, issue, comment)
        self._emit("issue_comment", action, by, issue=payloads.issue(self, issue), **details)

    def _announce_installation(self, id, action, by):
        stored = self.installations[id]
        payload = {
            "action": action,
            "installation": payloads.installation(self, id, stored),
            "sender": payloads.user(self, by),
        }
        if action in ("created", "deleted"):
            payload["repositories"] = [payloads.repository(self, n) for n in stored.repositories]
        self._outbox.events.append(("installation", payload))

    def _emit(self, name, action, by, **details):
        payload = {
            "action": action,
            **details,
            "repository": payloads.repository(self),
            "sender": payloads.user(self, by),
        }
        if self._key_folder:
            payload["installation"] = {"id": self.installation}
        self._outbox.events.append((name, payload))

    @contextmanager
    def _delivering(self):
        """Holds events until the outermost change has let go of the lock: a listener may call."""
        if hasattr(self._outbox, "events"):
            yield
            return
        events = self._outbox.events = []
        try:
            yield
        finally:
            del self._outbox.events
        for event in events:
            self.on_event(*event)
