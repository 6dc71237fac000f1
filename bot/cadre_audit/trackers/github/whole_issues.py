"""Completes issues into items: every page, and the histories that the journal needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import asdict

from cadre_audit.core.model import Comment, Item, Revision
from cadre_audit.trackers import history
from cadre_audit.trackers.github import convert, nodes, queries
from cadre_audit.trackers.github.lists import Lists

ARCHIVED = "The repository is archived."
_HISTORIES_AT_ONCE = 20


class WholeIssues:
    def __init__(self, lists: Lists, opening: nodes.Opening) -> None:
        self._lists = lists
        self._opening = opening

    def items(self, issues: Sequence[nodes.Issue]) -> list[Item]:
        """The issues as items. Where a history does not add up, they are read once more."""
        with suppress(convert.HistoryMismatch):
            items = self._completed(issues)
            if all(map(convert.assignments_add_up, items)):
                return items
        numbers = [str(issue.number) for issue in issues]
        return self._completed(self._lists.numbered(numbers, nodes.Issue, "Whole"))

    def _completed(self, issues: Sequence[nodes.Issue]) -> list[Item]:
        wholes = [self._whole(issue) for issue in issues]
        in_doubt = {node_id: each for _, unsure in wholes for node_id, each in unsure.items()}
        versions = dict(self._versions(in_doubt))
        return [history.with_versions(item, versions) for item, _ in wholes]

    def _versions(self, comments: dict[str, Comment]) -> Iterator[tuple[str, tuple[Revision, ...]]]:
        """The versions of those comments that someone other than their author edited."""
        waiting = iter(comments)
        while ids := list(islice(waiting, _HISTORIES_AT_ONCE)):
            found = self._lists.client.graphql(
                queries.comment_histories(), nodes.CommentHistories, ids=ids
            )
            for comment, node in zip(map(comments.__getitem__, ids), found.nodes, strict=False):
                edits = node.edits.present if node and node.edits else []
                if not history.only_by_author(comment, (convert.login(e.editor) for e in edits)):
                    what = f"comment {comment.id}"
                    yield comment.id, convert.versions(edits, comment.text, comment.url, what)

    def _whole(self, issue: nodes.Issue) -> tuple[Item, dict[str, Comment]]:
        """The item, and by node id those of its comments whose versions may be needed."""
        viewer = self._opening.viewer
        comments = self._lists.all("comments", nodes.Comment, issue.comments, number=issue.number)
        events = self._lists.all("events", nodes.Event, issue.events, number=issue.number)
        edits = issue.edits and self._lists.all(
            "edits", nodes.Edit, issue.edits, number=issue.number
        )
        item = Item(
            **asdict(convert.outline(self._lists.place, issue)),
            read_only=ARCHIVED if self._opening.repository.is_archived else None,
            read_as=viewer.login,
            version=convert.version(issue, comments),
            body=issue.body,
            author=convert.login(issue.author),
            assignees=tuple(person.login for person in issue.assignees.present),
            comments=tuple(convert.comment(node, viewer) for node in comments),
            events=tuple(convert.event(node, viewer) for node in events),
            revisions=convert.revisions(issue, edits or []),
        )
        node_of = {node.full_database_id: node for node in comments}
        return item, {
            node.id: comment
            for comment in history.edited_comments(item)
            for node in [node_of[comment.id]]
            for editors in [node.editors.present if node.editors else []]
            if not history.only_by_author(comment, (convert.login(e.editor) for e in editors))
        }
