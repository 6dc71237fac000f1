"""The tracker protocol on one Azure DevOps project."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import datetime

from msgspec.structs import asdict, replace

from cadre_audit.core import labels
from cadre_audit.core.audit_comment import has_heading
from cadre_audit.core.errors import Changed, Forbidden, Gone, Refused, Unavailable
from cadre_audit.core.model import (
    DeleteComment,
    EditComment,
    Failure,
    Item,
    Outline,
    Peer,
    Place,
    PostComment,
    Relabel,
    Write,
)
from cadre_audit.core.roster import Roster
from cadre_audit.trackers.ado import history, wire
from cadre_audit.trackers.ado.client import Client
from cadre_audit.trackers.ado.faults import NotFound, garbled
from cadre_audit.trackers.ado.project import Project
from cadre_audit.trackers.ado.roster_cache import Entry, RosterCache, is_enough_for
from cadre_audit.trackers.history import (
    closings,
    edited_comments,
    looking_at_rivals,
    only_by_author,
    rivals,
    with_versions,
)
from cadre_audit.trackers.protocol import Context
from cadre_audit.trackers.traffic import riding_out_outages

_THREADS = 8
_FILLED_AT_ONCE = 50  # few enough that the last is still fresh when its turn comes
_REVISION_LIMIT = 10_000


class AdoTracker:
    def __init__(self, place: Place, client: Client, cache: RosterCache | None = None) -> None:
        self.place = place
        self._cache = cache
        self._client = client
        self._project = Project(place.name, client)
        # By item and the version that they outdated: whether each is a post known to be stored.
        self._comment_writes: dict[tuple[str, str], list[bool]] = {}

    def read(self, item_id: str) -> tuple[Context, Item]:
        try:
            stored = self._project.item(item_id)
        except Gone:
            if self._cache:
                self._cache.forget(item_id)
            raise
        item = self._whole(stored)
        if self._cache:
            self._cache.keep([_entry(item, stored)])
            if (roster := self._cache.roster()) and is_enough_for(item, roster):
                return Context(roster, identity=item.read_as), item
        former = filter(None, map(labels.name_in_mark, item.former_marks))
        context, _ = self._search([labels.MARKER], [*item.names, *former], stored)
        return context, item

    @riding_out_outages()
    def survey(self, names: Collection[str] | None = None) -> tuple[Context, list[Outline]]:
        self._project.states(fresh=names is None)
        return self._search([labels.MARKER, *labels.STATUS], names)

    @riding_out_outages()
    def updated(self, since: datetime) -> list[Outline]:
        """Every work item, ours or not, whose time of change is `since` or later."""
        sound, odd = self._listed(self._project.changed(since))
        return [*map(self._outline, sound), *odd]

    def fill(self, outlines: Sequence[Outline]) -> Iterator[Item | Failure]:
        for start in range(0, len(outlines), _FILLED_AT_ONCE):
            ids = [int(outline.id) for outline in outlines[start : start + _FILLED_AT_ONCE]]
            try:
                with riding_out_outages():
                    stored = self._project.items(ids)
            except (Refused, Unavailable) as error:
                yield from (Failure(self.place, str(number), str(error)) for number in ids)
                continue
            pool = ThreadPoolExecutor(_THREADS)
            try:
                # Each thread keeps to the job's deadline, which is in the context.
                reads = [pool.submit(copy_context().run, self._whole_or_failure, s) for s in stored]
                yield from filter(None, (read.result() for read in reads))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    def reserve(self, item: Item, writes: Sequence[Write], *, overdraw: bool = False) -> None:
        self._client.traffic.reserve(len(writes), overdraw=overdraw)

    def write(self, item: Item, write: Write) -> None:
        if isinstance(write, Relabel):
            self._relabel(item, write)
        else:
            ours = self._comment_writes.setdefault((item.id, item.version), [])
            ours.append(False)
            self._comment(item, write)
            ours[-1] = isinstance(write, PostComment)

    def replace_body(self, item: Item, body: str) -> None:
        steps = [_step("add", "/fields/System.Description", body)]
        if item.markdown_field:
            steps.append(_step("add", "/multilineFieldsFormat/System.Description", "Html"))
        if body != item.body or item.markdown_field:
            self._patch(item, steps)

    def _search(
        self, fixed: list[str], names: Collection[str] | None, fresh: wire.WorkItem | None = None
    ) -> tuple[Context, list[Outline]]:
        """The items with a `fixed` tag, and the live work of `names`. A query may lag `fresh`."""
        keys = None if names is None else {labels.loose(name) for name in names}

        def is_wanted(tag: str) -> bool:
            name = labels.name_in_mark(tag)
            return name is not None and (keys is None or labels.loose(name) in keys)

        tags = self._project.tags()
        spellings = [*fixed, *(tag for tag in tags if tag.lower() in fixed)]
        # Deleting the marker's tag strips every orchestrator of it, and leaves only their titles.
        is_stripped = names is None and labels.MARKER not in map(str.lower, tags)
        title = labels.TITLE.strip() if is_stripped else ""
        ids = self._project.tagged(spellings, filter(is_wanted, tags), title)
        others = [number for number in ids if not fresh or number != fresh.id]
        found, outlines = self._listed(others)
        found += [fresh] if fresh else []
        entries, peers = [], {}
        live_work = Counter(dict.fromkeys(filter(is_wanted, tags), 0))
        for stored in found:
            item = self._outline(stored)
            entries.append(entry := _entry(item, stored))
            live_work.update(marks := list(filter(is_wanted, entry.live_marks)))
            if entry.peer:
                peers[item.id] = entry.peer
            if marks or any(map(item.spelling, fixed)) or (title and item.title.startswith(title)):
                outlines.append(item)
        if self._cache:
            self._cache.keep(entries, is_all=names is None)
        contested = [self._outline(fresh)] if fresh else outlines
        by_id = {str(stored.id): stored for stored in found}
        for peer in rivals(Roster(self.place, peers.values()), contested):
            peers[peer.id] = self._with_closings(peer, by_id[peer.id])
        identity = self._project.caller().authenticated_user.login
        marker = max((tag for tag in tags if tag.lower() == labels.MARKER), default=labels.MARKER)
        roster = Roster(self.place, peers.values(), live_work, marker)
        return Context(roster, identity=identity), outlines

    def _listed(self, ids: Sequence[int]) -> tuple[list[wire.WorkItem], list[Outline]]:
        """These items without their texts, and blank outlines of those that `fill` will report."""
        found, odd = [], []
        for each in self._project.items(ids, wire.OUTLINE_FIELDS):
            if sound := each.rest if isinstance(each, wire.OddItem) else each:
                found.append(sound)
            else:
                odd.append(Outline(place=self.place, id=str(each.id), title="", state=None))
        return found, odd

    def _with_closings(self, peer: Peer, stored: wire.WorkItem) -> Peer:
        with looking_at_rivals():
            steps = history.steps(self._project.updates(stored))
        states = history.states_over_time(steps, self._project.states())
        spans = closings([(step.at, state == "closed") for step, state in states if state])
        return replace(peer, closings=spans)

    def _outline(self, stored: wire.WorkItem) -> Outline:
        return Outline(
            place=self.place,
            id=str(stored.id),
            url=self._project.item_url(stored.id),
            title=stored.fields.title,
            state=self._project.state_of(stored),
            labels=stored.tags,
        )

    def _whole(self, stored: wire.WorkItem) -> Item:
        project = self._project
        outline, caller = self._outline(stored), project.caller()
        comments, steps = project.comments(stored.id), history.steps(project.updates(stored))
        is_full = stored.rev >= _REVISION_LIMIT and caller.deployment_type == "hosted"
        owner = (stored.fields.assignee or wire.NOBODY).login
        item = Item(
            **asdict(outline),
            assignees=(owner,) if owner else (),
            read_as=caller.authenticated_user.login,
            version=str(stored.rev),
            body=stored.fields.description or "",
            author=stored.fields.author.login,
            comments=history.comments(comments, caller, project.item_url(stored.id)),
            events=history.events(steps, comments, caller, project.states()),
            revisions=history.revisions(steps, project.revisions_url(stored.id)),
            mentions=history.mentions(steps),
            markdown_field=stored.is_markdown,
            read_only="It has the 10,000 revisions that the API allows." if is_full else None,
        )
        stored_as = {str(comment.id): comment for comment in comments}
        versions = {}
        for comment in edited_comments(item):
            if stored_as[comment.id].version > 2 or comment.editor != comment.author:
                listed = project.comment_versions(stored.id, stored_as[comment.id])
                if not only_by_author(comment, (each.modified_by.login for each in listed)):
                    versions[comment.id] = history.versions(comment, listed)
        return with_versions(item, versions)

    @riding_out_outages()
    def _whole_or_failure(self, stored: wire.WorkItem | wire.OddItem) -> Item | Failure | None:
        """Reads an item whole, or gives its fault. A rate limit ends the sweep instead."""
        if isinstance(stored, wire.OddItem):
            return Failure(self.place, str(stored.id), str(garbled(stored.fault)))
        try:
            return self._whole(stored)
        except Gone:
            return None
        except (Refused, Unavailable) as error:
            return Failure(self.place, str(stored.id), str(error))

    def _comment(self, item: Item, write: PostComment | EditComment | DeleteComment) -> None:
        path = f"{self._project.item_path(item.id)}/comments"
        as_html = {"format": "html"}
        if isinstance(write, PostComment):
            self._check_authorship(item)
            posted = self._client.write("POST", path, {"text": write.text}, as_html, preview=True)
            if isinstance(author := posted.get("createdBy"), dict) and author.get("id"):
                is_ours = self._project.caller().is_(wire.Identity(str(author["id"])))
                self._client.connection.posts_as_another = not is_ours
                self._check_authorship(item)
            return
        path += f"/{write.id}"
        try:
            if isinstance(write, EditComment):
                self._client.write("PATCH", path, {"text": write.text}, as_html, preview=True)
            else:
                self._client.write("DELETE", path, preview=True)
        except NotFound:
            raise Changed("The comment was deleted since it was read.") from None

    def _check_authorship(self, item: Item) -> None:
        """Fails if we cannot tell our own comments.

        A comment that we cannot know for ours would be posted again by every audit.
        """
        namesakes = (c for c in item.comments if c.author == item.read_as and not c.by_us)
        if self._client.connection.posts_as_another or any(
            has_heading(comment.text, item.place.traits) for comment in namesakes
        ):
            raise Forbidden(
                "Azure DevOps stores our comments under another identity id than the token has, "
                "so no more are posted. Delete the stray audit comment, and use the token of an "
                "account that is in the organisation only once."
            )

    def _relabel(self, item: Item, change: Relabel) -> None:
        removed = {tag.lower() for tag in change.remove}
        added = [tag for tag in change.add if not item.spelling(tag)]
        tags = [tag for tag in (*item.labels, *added) if tag.lower() not in removed]
        if tuple(tags) == item.labels:
            return
        # `add` merges, so only `replace` can remove; but an item with no tags lacks the field.
        steps = [_step("replace" if item.labels else "add", "/fields/System.Tags", "; ".join(tags))]
        ours = self._comment_writes.get((item.id, item.version), [])
        if ours == [True]:
            # A post raises the revision by one. Whether other comment writes do is not known.
            with suppress(Changed):
                self._patch(replace(item, version=str(int(item.version) + 1)), steps)
                return
        if ours:
            now = self._project.item(item.id)
            if set(now.tags) != set(item.labels) or self._project.state_of(now) != item.state:
                raise Changed("The work item's tags or state changed since it was read.")
            item = replace(item, version=str(now.rev))
        self._patch(item, steps)

    def _patch(self, item: Item, steps: list[dict[str, object]]) -> None:
        unchanged = _step("test", "/rev", int(item.version))
        self._client.write("PATCH", self._project.item_path(item.id), [unchanged, *steps])


def _step(operation: str, path: str, value: object) -> dict[str, object]:
    return {"op": operation, "path": path, "value": value}


def _entry(item: Outline, stored: wire.WorkItem) -> Entry:
    peer = _peer(item, stored.fields.assignee) if item.spelling(labels.MARKER) else None
    return Entry(item.id, stored.rev, peer, item.marks if item.state == "open" else ())


def _peer(item: Outline, assignee: wire.Identity | None) -> Peer:
    return Peer(
        id=item.id,
        title=item.title,
        closed=item.state == "closed",
        owner=assignee.login if assignee else None,
        mention=assignee.id if assignee else None,
        url=item.url,
    )
