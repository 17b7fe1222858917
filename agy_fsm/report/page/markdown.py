"""agy's Markdown as HTML that can only be read: raw HTML stays text, and a link or an image is shown by its address."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from .words import with_nothing_hidden

_WORD = re.compile(r"[^\W\d_]{2,}")


class Rendered(NamedTuple):
    html: Markup
    is_whole: bool  # Markdown drops some text, such as the cells of a row that outnumber its table's columns.


def render(text: str) -> Rendered:
    text = with_nothing_hidden(text)
    parser = _Parser("js-default", {"breaks": True}, renderer_cls=_Renderer).disable("reference")
    html = with_nothing_hidden(parser.render(text))  # An entity can spell a hidden character too.
    return Rendered(Markup(html), set(_WORD.findall(text)) <= set(_WORD.findall(html)))


class _Parser(MarkdownIt):
    """No address is followed, so each is taken as it was written."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["link"] = tokens[idx]
        return ""

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = env["link"].attrs["href"]
        return "" if address == tokens[idx - 1].content else _aside(address)

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"{escape(tokens[idx].content)}{_aside('image: ' + str(tokens[idx].attrs['src']))}"

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Below all of the page's own headings, so that none can pass for one of them."""
        return "<h5>" if tokens[idx].tag in ("h1", "h2") else "<h6>"

    def heading_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return self.heading_open(tokens, idx, options, env).replace("<", "</")


def _aside(text: str) -> str:
    return f' <span class="quiet">({escape(text)})</span>'
