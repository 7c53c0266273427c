"""Text, forms and wording."""

import re
import string
from html.parser import HTMLParser
from typing import get_args

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ringi.core.errors import Invalid
from ringi.core.spans import SpanStatus
from ringi.definitions.tools.schema import flat_schema
from ringi.entrypoints.console import forms
from ringi.entrypoints.console.responses import STATIC
from ringi.entrypoints.console.text import exact, markdown
from ringi.entrypoints.console.words import catalogue
from ringi.wire.calls import Outcome
from ringi.wire.statuses import ApprovalStatus, RunStatus
from tests.console.lab.console_lab import Note

SEEDED = settings(max_examples=200, derandomize=True, deadline=None, database=None)
PIECES = [
    *(
        "![",
        "[",
        "](",
        ")",
        "]: ",
        "<",
        ">",
        '"',
        "`",
        "```",
        "\n",
        "\n\n",
        "# ",
        "|",
        "|:-:|",
        "*",
    ),
    *(
        "<http://c.example>",
        "[a](http://a.example)",
        "http://a.example/x",
        "javascript:alert(1)",
        "//b.example",
        "img src=x",
        "<img src=x onerror=a>",
        "<script>",
        "script",
        "a",
    ),
    *("\u202e", "&#x202e;", "&lt;", " onclick="),
]
HARMLESS = r"p|br|a|span|em|strong|s|code|pre|blockquote|[uo]l|li|hr|h[3-6]|t(able|head|body|r|h|d)"
SCHEMA = flat_schema(Note, "Note")


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_markdown_makes_no_image_script_or_hidden_turn(text):
    class Inspector(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert re.fullmatch(HARMLESS, tag)
            for name, value in attributes:
                assert name in ("class", "rel", "tabindex", "start") or (
                    name == "href" and value.startswith("http://")
                )

    Inspector().feed(html := markdown(text))
    assert "\u202e" not in html
    assert html.count("<a ") == html.count('</a> <span class="host">') == html.count("</a>")


def test_a_link_says_where_it_leads():
    html = markdown(
        "[Pay <https://bank.example>](https://other.example/x) ![a](https://c.example/i)"
    )
    assert re.findall(r'class="host">\((.+?)\)', html) == ["other.example", "c.example"]


def test_an_exact_value_marks_what_cannot_be_seen_and_leaves_japanese_alone():
    assert exact("東京都　港区") == "東京都　港区"
    assert re.findall(r"U\+\w+", exact("a\u200b\u00a0\u2066\ufe0f\U000e0041\r\t")) == [
        *("U+200B", "U+00A0", "U+2066", "U+FE0F", "U+E0041", "U+000D", "U+0009")
    ]


@SEEDED
@given(st.builds(Note, minutes=st.none() | st.integers(-(10**9), 10**9), tags=st.lists(st.text())))
def test_what_a_form_shows_reads_back_as_the_same_values(note):
    assume(not re.search("[\r\0]", note.text + note.ticket))
    values = note.model_dump()
    typed = {field.control: field.shown for field in forms.fields_of(SCHEMA, values)}
    assert forms.read_form(forms.fields_of(SCHEMA, {}), typed, {}) == values


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("[注意]: この返金は取り消せません", "取り消せません"),
        ("| a | b |\n| - | - |\n| `x || y` | failed |", "failed"),
        ("| a | b |\n| - | -: |\n| x | y |", '<td class="align-right">y'),
        ("**「ORD-100」**を返金しました", "<strong>「ORD-100」</strong>"),
    ],
)
def test_markdown_drops_no_words(text, kept):
    assert kept in markdown(text)


def minutes_from(typed):
    values = Note(ticket="T", text="", minutes=5).model_dump()
    fields = forms.fields_of(SCHEMA, values)
    return forms.read_form(fields, {fields[-1].control: typed}, values)["minutes"]


@pytest.mark.parametrize("typed", ["1200", " 1,200 ", "１２００", "１，２００　"])
def test_a_number_is_read_as_people_type_it(typed):
    assert minutes_from(typed) == 1200
    assert minutes_from(" ") is None


@pytest.mark.parametrize("typed", ["1,20", "1 200", "12e2", "NaN", "1200円", "9" * 5000, "10²"])
def test_an_unclear_number_is_refused_by_its_field(typed):
    with pytest.raises(Invalid) as refusal:
        minutes_from(typed)
    assert refusal.value.extra == {"field": "minutes"}


def test_every_wording_exists_in_both_languages_with_the_same_values():
    for section in catalogue().values():
        for pair in section.values():
            english, japanese = (
                {name.partition(".")[0] for _, name, _, _ in string.Formatter().parse(text) if name}
                for text in pair
            )
            assert english == japanese, pair
    templates = "".join(f.read_text() for f in STATIC.with_name("templates").rglob("*.html"))
    sections = "|".join(catalogue())
    for section, name in re.findall(rf"""\bt\(["']({sections})\.(\w*[a-z])["']""", templates):
        assert name in catalogue()[section], (section, name)
    states = {
        name for kind in (RunStatus, ApprovalStatus, Outcome, SpanStatus) for name in get_args(kind)
    }
    assert states <= catalogue()["state"].keys()
