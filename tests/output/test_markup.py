"""Users' text stays text in what we post."""

import html5lib
import pytest

from cadre_audit.core.quoting import quote
from cadre_audit.output.markup import Html, Markdown

ODD = """a"b'c <i>&amp; é"""


def elements(markup):
    return list(html5lib.parseFragment(markup, namespaceHTMLElements=False).iter())[1:]


def test_a_mention_keeps_its_name_and_identity_whole():
    [link] = elements(Html().mention(ODD, ODD))
    assert link.attrib == {"href": "#", "data-vss-mention": f"version:2.0,{ODD}"}
    assert link.text == f"@{ODD}"


def test_an_address_stays_in_its_attribute():
    [link] = elements(Html().link("it", 'https://a.example/?a=1&copy;="><i>'))
    assert link.attrib == {"href": "https://a.example/?a=1&copy;=%22%3E%3Ci%3E"}


def test_quoted_text_is_code():
    [code] = elements(Html().text(f"See {quote(ODD)}."))
    assert (code.tag, code.text) == ("code", ODD)


@pytest.mark.parametrize("out", [Html(), Markdown()])
def test_only_a_web_address_is_linked(out):
    assert out.link("it", "javascript:alert(1)") == "it"
