"""What the page's templates work with: the request's scope, links, paging and safe text."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

from flask import render_template, request, url_for
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import asdict

from cadre_audit.core.audit_comment import approval
from cadre_audit.core.model import Place
from cadre_audit.core.quoting import command, counted, printable, utc
from cadre_audit.output import entries, grants_report, markup, wording
from cadre_audit.server.queue.listings import Scope
from cadre_audit.server.queue.stored_reports import LOG_ENTRIES_KEPT, search_key

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_SESSION_TAIL = re.compile(r"(?<=session [0-9a-f]{8})-[0-9a-f-]{27}")


class Pager(Struct, frozen=True):
    total: int
    number: int = 1
    size: int = 25

    @classmethod
    def for_request(cls, total: int) -> Self:
        """A number past the end gives the last page: lists shrink while people read them."""
        return cls(total, min(max(request.args.get("page", 1, int), 1), cls(total).last))

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size


def scope_in_request() -> Scope:
    typed = {name: search_key(request.args.get(name, "")) for name in Scope.__struct_fields__}
    return Scope(**typed | {"owner": typed["owner"].removeprefix("@")})


def render(template: str, **values: object) -> str:
    now, scope = datetime.now(UTC), scope_in_request()
    kept = {name: value for name, value in asdict(scope).items() if value and name != "action"}

    def link(endpoint: str, **arguments: Any) -> str:
        """Links to a view, narrowed as this one is. None or nothing drops a filter."""
        given = {name: value for name, value in (kept | arguments).items() if value}
        return _relative(endpoint, **given)

    def here(**changes: Any) -> str:
        same = {**(request.view_args or {}), "action": scope.action}
        return link((request.endpoint or "").removeprefix("page."), **same | changes)

    def item_link(place: Place, item_id: str) -> str:
        return link("item", tracker=place.tracker, name=place.name, number=item_id)

    return render_template(
        template,
        **values,
        **_HELPERS,
        scope=scope,
        view=request.path.strip("/"),
        link=link,
        here=here,
        item_link=item_link,
        age=lambda moment: wording.age(moment, now),
    )


def _relative(endpoint: str, **values: Any) -> str:
    """Makes a relative link, which holds under whatever path a proxy serves the page."""
    up = "../" * (request.path.count("/") - 1) or "./"
    return up + url_for(f"page.{endpoint}", **values).removeprefix("/")


def _sentence(text: str) -> Markup:
    """Turns one of our sentences into HTML, in which no line breaks within a date."""
    return Markup(_DATE.sub(r"<time>\g<0></time>", markup.Html().text(text)))


def _fitting(questions: Sequence[str], characters: int) -> Sequence[str]:
    """Picks the first questions that fit whole. Each counts as a line or more."""
    sizes = accumulate(max(len(question), 200) for question in questions)
    return questions[: sum(size <= characters for size in sizes)]


@cache
def _markdown() -> "MarkdownIt":
    """Allows no more than a question should hold: release 0.1.0 stored them as they were typed."""
    from markdown_it import MarkdownIt

    # It silently drops what lies deeper than `maxNesting`, and no stored question is this deep.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": 64})
    parser.enable(["table", "strikethrough"]).disable(["image", "heading", "lheading"])
    parser.validateLink = markup.is_web  # type: ignore[method-assign]
    return parser


_HELPERS: dict[str, object] = {
    "LOG_ENTRIES_KEPT": LOG_ENTRIES_KEPT,
    "approval": approval,
    "command": command,
    "counted": counted,
    "entries": entries,
    "fitting": _fitting,
    "formatted": lambda question: Markup(_markdown().render(question)),
    "granted": lambda report, action: [g for _, g in grants_report.collect([report], action)],
    "is_web": markup.is_web,
    "place_of": markup.place_of,
    "plain": lambda text: printable(text, 2000),
    "relative": _relative,
    "sentence": _sentence,
    "short_sessions": lambda text: _SESSION_TAIL.sub("…", text),
    "utc": utc,
    "wording": wording,
}
