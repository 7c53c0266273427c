"""Render untrusted text as HTML that can neither run nor hide anything. Pure."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from ringi.core.escapes import characters

_FULL_WIDTH_SPACE = "\u3000"
# The page's own headings stay above a model's.
_HEADING_OFFSET = 2
# CommonMark wants a space beside the bracket in **「注文」**を, and Japanese has none.
_JAPANESE_BOLD = re.compile(r"\*\*(?=[^*]{0,200}[\u3001-\u301f\uff01-\uff65])([^*]{1,200})\*\*")
# A citation's tag in escaped text, where `&#39;` is no tag.
_TAG = re.compile(r"(?<!&)[#＃]([0-9a-fA-F]{6})(?![0-9A-Za-z])")


def _code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def spelled(text: str) -> str:
    """Prose, in which controls and changes of direction are written out."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        f"⟨{_code_point(character)}⟩" if hidden and character not in "\n\t" else character
        for character, hidden in characters(text.replace("\r\n", "\n"), strict=False)
    )


def exact(text: str) -> Markup:
    """A value that someone is to approve: whatever cannot be seen has a mark in its place."""
    parts: list[str] = []
    for character, hidden in characters(text, strict=True):
        if character == "\n":
            parts.append(Markup('<span class="line-end">↵</span>\n'))
        elif hidden and character != _FULL_WIDTH_SPACE:
            parts.append(Markup('<mark class="unseen">{}</mark>').format(_code_point(character)))
        else:
            parts.append(character)
    return Markup().join(parts)


def _destination(href: str) -> str | None:
    try:
        parts = urlsplit(href)
        return parts.hostname if parts.scheme in ("http", "https") else None
    except ValueError:
        return None


class _Renderer(RendererHTML):
    """A link always says where it leads, whatever its words claim. One inside another is text."""

    def link_open(self, tokens: Sequence[Token], index: int, _: Any, env: Any) -> str:
        href = str(tokens[index].attrs["href"])
        env["hosts"].append(host := None if env["hosts"] else _destination(href))
        opening = Markup('<a href="{}" rel="noopener noreferrer nofollow">').format(href)
        return str(opening) if host else ""

    def link_close(self, tokens: Sequence[Token], index: int, _: Any, env: Any) -> str:
        host = env["hosts"].pop()
        return f'</a> <span class="host">({escape(host)})</span>' if host else ""

    def text(self, tokens: Sequence[Token], index: int, _: Any, env: Any) -> str:
        """Escape again after parsing, because an entity such as `&#x202e;` decodes to a control."""
        html = _JAPANESE_BOLD.sub(
            r"<strong>\1</strong>", str(escape(spelled(tokens[index].content)))
        )

        def cited(tag: re.Match[str]) -> str:
            href = env["citations"].get(tag[1].lower())
            link = Markup('<a class="citation" href="{}">{}</a>').format(href, tag[0])
            return str(link) if href else tag[0]

        return html if env["hosts"] else _TAG.sub(cited, html)


def _parser(*disabled: str) -> MarkdownIt:
    """A link's definition is never shown, and `[Note]: text` would pass for one."""
    parser = MarkdownIt("js-default", {"breaks": True}, renderer_cls=_Renderer)
    return parser.disable(["image", "reference", *disabled])


_MARKDOWN, _WITHOUT_TABLES = _parser(), _parser("table")


def _drops_cells(source: str, tokens: Sequence[Token]) -> bool:
    """A table keeps only as many cells of a row as its header has."""
    lines = source.split("\n")
    for first, end in (token.map for token in tokens if token.type == "table_open" and token.map):
        cells = [
            len(re.split(r"(?<!\\)\|", line.strip(" >\t").strip("|"))) for line in lines[first:end]
        ]
        if max(cells) > cells[0]:
            return True
    return False


def markdown(text: str, citations: Mapping[str, str] | None = None) -> Markup:
    """With no raw HTML and no image. `citations` has the address of each tag that Ringi checked."""
    tokens = _MARKDOWN.parse(source := spelled(text))
    if _drops_cells(source, tokens):
        tokens = _WITHOUT_TABLES.parse(source)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(6, int(token.tag[1]) + _HEADING_OFFSET)}"
        # The content security policy allows no style attribute.
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.type == "fence":
            token.info = ""
    html = _MARKDOWN.renderer.render(
        tokens, _MARKDOWN.options, {"hosts": [], "citations": citations or {}}
    )
    # These scroll sideways on a phone, so the keyboard must reach them.
    return Markup(html.replace("<table>", '<table tabindex="0">'))
