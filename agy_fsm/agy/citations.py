"""The places in files that an answer points to, in the ways that a model writes them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ..paths import of_uri

_RANGE = r"\d{1,9}+(?>[-\u2013]L?\d{1,9}+)?+"
_SUFFIX = rf"(?::L?{_RANGE}(?::\d+)?|\#L{_RANGE})(?!\w)"
_LINES = rf"(?:[Ll]ines?\ |L){_RANGE}(?!\w)"
_FENCE = r"(?ms:^[ \t]*(?P<fence>```+|~~~+)[^\n`]*\n.*?(?:^[ \t]*(?P=fence)|\Z))"
_FILE_NAME = re.compile(r"(?s).*\.(?!(?:com|org|net|io|dev|ai|app|co|local|internal|test)$)[A-Za-z]\w{0,9}")
# A sentence with one of these speaks of a file that need not exist.
_PROPOSAL = re.compile(
    r"(?i)\b(creat|add(?!r)|new\b|introduc|generat|(re)?mov|renam|delet|split|extract|miss|no\b|exist)"
)
_SENTENCE = 200  # characters before and after a path


class Citation(NamedTuple):
    end: int  # where it ends in the text
    path: str
    line: int  # the last that it names, or 0
    is_loose: bool  # Only words join the two, so the name may be a variable's, as in "`user.name` on line 3".


def citations_in(text: str, folders: Sequence[str] = ()) -> Iterator[Citation]:
    """Those outside code blocks and URLs. A path that begins with one of the folders may have that folder's spaces."""
    if not re.search(r"[\d/(]", text):  # The pattern takes longer to compile than such a text deserves.
        return
    start = "".join(f"{re.escape(folder)}|" for folder in folders)
    pattern = rf"""{_FENCE}
        |(?P<before>\b{_LINES}\ (?:of|in)\ \**)?
        (?:\[(?P<label>[^\[\]\n]{{0,300}})\]\(<?(?P<link>(?:[^()\n>]|\([^()\n]*\)){{1,1000}})>?\)
          |(?P<uri>\b[a-z]{{2,12}}://[^\s`<>)]*[^\s`<>).,;])
          |`(?P<code>[^`\n]{{1,1000}})`
          |(?<![\w./\\@+~-])(?P<word>(?:{start}[A-Za-z]:(?=[\\/])|)[\w./\\@+~-]{{1,1000}}+(?<!\.)(?:{_SUFFIX})?
            |[\w./\\@+~-]{{1,1000}}(?<!\.)(?=\.)))
        (?P<after>\**(?:[,:]?\ (?:at\ |on\ )?{_LINES}(?!\ (?:of|in)\b)|\ \({_LINES}\)|{_SUFFIX}))?"""
    for found in re.finditer(pattern, text, re.VERBOSE):
        if not found["fence"] and (citation := _citation(found)):
            yield citation


def names_a_file(path: str) -> bool:
    """By its looks, which tell it from a host with a port, a time of day, or an image with a tag."""
    return bool(_FILE_NAME.fullmatch(path))


def _citation(found: re.Match[str]) -> Citation | None:
    address = found["link"] or found["uri"] or ""
    if re.match(r"(?!file:)[a-z]{2,}:(?!L?\d)|#", address):
        return None
    place = address or found["code"] or found["word"]
    suffix = re.search(f"{_SUFFIX}$", place)
    path = place[: suffix.start()] if suffix else place
    if address or path.startswith("file:"):
        path = (of_uri if path.startswith("file:") else unquote)(path.partition("#")[0])
    in_label = re.search(rf"{_SUFFIX}|\b{_LINES}", found["label"] or "")
    lines = suffix[0] if suffix else found["before"] or found["after"] or (in_label[0] if in_label else "")
    line = max(map(int, re.findall(r"\d+", re.sub(r"(?<=\d):\d+", "", lines))), default=0)  # without its column
    is_plain_path = found["code"] and re.fullmatch(r"[\w.-]+(/[\w.-]+)+", path)
    if line or ((address or is_plain_path) and not _is_proposed(found)):
        return Citation(found.end(), path, line, is_loose=not (suffix or address or is_plain_path))
    return None


def _is_proposed(found: re.Match[str]) -> bool:
    before = found.string[max(0, found.start() - _SENTENCE) : found.start()].rpartition("\n")[2]
    after = found.string[found.end() : found.end() + _SENTENCE].partition("\n")[0]
    return bool(_PROPOSAL.search(f"{before.rpartition('. ')[2]} {after.partition('. ')[0]}"))
