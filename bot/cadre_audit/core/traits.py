"""What each tracker's text, labels and history are like. Rules ask this, never a tracker's name."""

from typing import Literal

from msgspec import Struct

TrackerKind = Literal["github", "ado", "local"]


class Traits(Struct, frozen=True, kw_only=True):
    prefix: str = ""  # of its targets
    html: bool = False  # bodies and comments are HTML, not Markdown
    # An item is one file, with its title, owner and checkpoints inside and no history.
    in_files: bool = False
    keeps_all_history: bool = False  # no revision ever ages out or is erased
    free_states: bool = False  # an item can be in a state that cadre does not know
    comment_bytes: int | None = None  # the most of an item's comments that cadre can read
    label_noun: str = "label"
    label_length: int | None = None
    label_separators: str = ""
    label_emoji: bool = True
    free_labels: bool = False  # they are typed on each item, not picked from a list
    swaps_labels: bool = False  # one write can add one label and remove another

    @property
    def has_history(self) -> bool:
        return not self.in_files

    def is_html_checkpoint(self, text: str) -> bool:
        """Tells by its headings whether a checkpoint is HTML: on ADO it may be Markdown too."""
        return self.html and "<h2>" in text.lower()

    def obstacle_to(self, label: str) -> str | None:
        """Says why the tracker cannot hold such a label, or cadre cannot list by it."""
        if self.label_length and len(label) > self.label_length:
            return f"it is longer than {self.label_length} characters"
        if separator := next((char for char in self.label_separators if char in label), None):
            return f"`{separator}` would split it in two"
        if not self.label_emoji and max(label) > "\uffff":
            return f"a {self.label_noun} cannot hold an emoji"
        return None


TRAITS: dict[TrackerKind, Traits] = {
    "github": Traits(prefix="gh:", comment_bytes=2**20, label_length=50, label_separators=","),
    "ado": Traits(
        prefix="ado:",
        html=True,
        keeps_all_history=True,
        free_states=True,
        label_noun="tag",
        label_length=400,
        label_separators=",;",
        label_emoji=False,
        free_labels=True,
        swaps_labels=True,
    ),
    "local": Traits(in_files=True, free_states=True),
}
