"""Finds the open questions of a checkpoint. Each is Markdown that is safe to show anywhere."""

import re

from cadre_audit.core.quoting import counted, spelled_out
from cadre_audit.core.traits import Traits
from cadre_audit.reading import checkpoints

MOST_QUESTIONS = 100
MOST_CHARACTERS = 65_536  # all that a GitHub comment can hold

_DENIALS = frozenset({"no", "none", "nothing", "n/a"})
_FILLER = re.compile(
    "action|are|at|block(?:ers|ing)|currently|decisions|else|far|for|from|further|here|human|is|"
    "items|me|moment|more|needed|new|now|on|open|outstanding|pending|present|questions?|required|"
    "right|so|the|there|this|time|to|today|waiting|yet|you"
)
# Text that reads the same with and without a parser, but for the brackets around an address.
_CODE = r"`(?! )[^`]++(?<! )`(?!`)"
_ADDRESS = r"(?<= )https?://[a-z0-9]++[.-](?:[a-zA-Z0-9./=?#%-]*[a-zA-Z0-9/])(?=[.,?]?(?: |$))"
_LETTER = r"(?![wW]{3}\.|://)[^ `*_~$@&<|\\\[\]]|(?<=[a-z])_(?=[a-z])"
_PLAIN_ITEM = re.compile(
    r"(?:\d\d?\.|-) (?:\[([ x])\] )?(?![ >+=:-]|(?:\d++[.)]|#++)(?: |$))"
    rf"((?:{_CODE}|{_ADDRESS}|{_LETTER}| (?! ))++)"
)


def open_questions(checkpoint: str, traits: Traits) -> list[str]:
    """Lists what stands under "Waiting for the human", but for ticked items and "none"."""
    section = checkpoints.sections(checkpoint, traits)["waiting for the human"]
    text = section[:MOST_CHARACTERS]
    is_html = traits.is_html_checkpoint(checkpoint)
    found = None if is_html else plain_questions(text)
    if found is None:
        # The parsers cost more to load than a whole plain audit.
        from cadre_audit.audit.question_blocks import parsed_questions

        found = parsed_questions(text, is_html=is_html)
    questions = [each for each in found if not says_nothing(each)]
    if (more := len(questions) - MOST_QUESTIONS) > 0:
        questions[MOST_QUESTIONS:] = [f"*The checkpoint has {counted(more, 'more question')}.*"]
    elif section[MOST_CHARACTERS:].strip():
        questions.append("*The checkpoint goes on, and is too long to show here.*")
    return questions


def plain_questions(markdown: str) -> list[str] | None:
    """Reads the usual section, a list of plain lines or a "none". Any other needs a parser."""
    found = []
    lines = [line.rstrip(" ") for line in markdown.split("\n") if line.strip()]
    for line in lines:
        if spelled_out(line) != line:
            return None
        if item := _PLAIN_ITEM.fullmatch(line):
            linked = re.sub(f"({_CODE})|{_ADDRESS}", lambda m: m[1] or f"<{m[0]}>", f" {item[2]}")
            found += [linked[1:]] * (item[1] != "x")
        elif lines[1:] or not says_nothing(line):
            return None
    # A change from numbers to bullets can make the second list the options of a question.
    return found if len({line[0] == "-" for line in lines}) < 2 else None


def says_nothing(markdown: str) -> bool:
    """Tells "No open questions." and its like from a question."""
    if "?" in markdown:
        return False
    words = set(re.findall(r"n/a|[^\W_]+", re.sub(r"^\s*+\d+[.)]", "", markdown.lower())))
    return not words or (bool(words & _DENIALS) and all(map(_FILLER.fullmatch, words - _DENIALS)))
