"""The report's diff, picture and Markdown, without a browser."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agy_fsm.machine.places import PLACES
from agy_fsm.machine.rules import RULES
from agy_fsm.receipt.trail import Stay
from agy_fsm.report.page import diff, markdown, picture
from agy_fsm.report.page.words import lasting

from ..files import git, lay_out, repository

MARKUP = ["[a](b)", "![a](b 'c')", "[", "](", ")", "<", ">", "<a href=b>", "<http://a>", "[a]: b", "[a]", '"', "x"]
MARKUP += ["\n", "\n\n", "# ", "- ", "> ", "1. ", "```", "`", "**", "|a|b|\n|:-|-:|\n", "&#x202e;", "&lt;", "\u202e"]
READABLE = {"p", "br", "hr", "h5", "h6", "ul", "ol", "li", "blockquote", "pre", "code", "em", "strong", "s", "span"}
READABLE |= {"table", "thead", "tbody", "tr", "th", "td"}


def parsed(patch):
    return diff.parse(patch.split(b"\n")[:-1])


@pytest.mark.git
@pytest.mark.posix
def test_a_patch_of_gits_own(tmp_path):
    moved, odd = "".join(f"{number}\n" for number in range(20)), 'a b/"é\t.txt'
    before = {"edited": "a\n-- b\nc\n", "old name": moved, "gone": "x\n", "tool": "run\n"}
    repository(tmp_path, before)
    lay_out(tmp_path, {"edited": "a\n++ b\ndiff --git a/x b/x\nc\r\nend", odd: "new\n", "image": b"\0\1"})
    (tmp_path / "old name").rename(tmp_path / "a longer new name")
    (tmp_path / "gone").unlink()
    (tmp_path / "tool").chmod(0o755)
    git(tmp_path, "add", "-A")

    files = {file.path: file for file in parsed(git(tmp_path, "diff", "--cached", "--binary", "-M")).files}

    assert {path: (file.kind, file.notes, file.added, file.removed) for path, file in files.items()} == {
        odd: ("added", [], 1, 0),
        "a longer new name": ("renamed", [], 0, 0),
        "edited": ("modified", [], 4, 2),
        "gone": ("deleted", [], 0, 1),
        "image": ("added", ["binary"], 0, 0),
        "tool": ("modified", ["made executable"], 0, 0),
    }
    assert files["a longer new name"].renamed_from == "old name"
    assert files["edited"].rows[1:] == [
        ("context", 1, 1, " a"),
        ("removed", 2, "", "--- b"),
        ("removed", 3, "", "-c"),
        ("added", "", 2, "+++ b"),
        ("added", "", 3, "+diff --git a/x b/x"),
        ("added", "", 4, "+c^M"),
        ("added", "", 5, "+end"),
        ("hunk", "", "", "\\ No newline at end of file"),
    ]


def test_what_a_huge_patch_leaves_out_is_counted():
    small = b"diff --git a/f b/f\n@@ -0,0 +1 @@\n+" + b"x" * 5000 + b"\n"

    found = parsed(small + b"+y\n" * 3000 + small * 2100)

    first = found.files[0]
    assert (first.added, len(first.rows) + first.rows_left_out) == (3001, 3002)
    assert (len(first.rows), len(found.files), found.files_left_out) == (2000, 2000, 101)
    assert first.rows[1].text.endswith("x … (a line of 5,001 bytes)")


@given(st.lists(st.sampled_from(MARKUP), max_size=12).map("".join))
def test_no_markdown_gives_more_than_text_to_read(text):
    html, tags, parser = markdown.render(text).html, [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))

    parser.feed(str(html))

    assert {tag for tag, _ in tags} <= READABLE
    assert {name for _, attributes in tags for name in attributes} <= {"class", "style", "start"}
    assert "\u202e" not in html


@pytest.mark.parametrize(
    ("text", "is_whole"),
    [
        ("[a link](https://example.invalid/größe)\n\n[note]: kept\n\n<!-- a comment -->\n```py\nx\n```", True),
        ("| one |\n|---|\n| shown | dropped |", False),
        ("[a link](b 'its title')", False),
        ("> " * 200 + "deep", False),
    ],
)
def test_markdown_that_drops_words_is_known(text, is_whole):
    assert markdown.render(text).is_whole == is_whole


def test_every_move_of_the_rules_is_drawn_from_its_place_to_its_place():
    def touches(box, x, y):
        return box.left <= x <= box.right and box.top <= y <= box.bottom

    for source, target in {(place, rule.to) for rule in RULES for place in rule.places if rule.to not in (None, place)}:
        drawn = picture.draw([Stay(source, 0), Stay(target, 1)])
        boxes, [arrow] = {node.name: node.box for node in drawn.nodes}, drawn.arrows
        figures = [float(figure) for figure in re.findall(r"-?[\d.]+", arrow.curve)]
        end = (figures[0], figures[-1]) if "V" in arrow.curve else figures[-2:]

        assert boxes.keys() == set(PLACES)
        assert touches(boxes[source], *figures[:2]), arrow
        assert touches(boxes[target], *end), arrow
        assert min(figures) >= 0, arrow


@pytest.mark.parametrize(
    ("milliseconds", "shown"),
    [(0, "0 ms"), (1000, "1 s"), (2740, "2.7 s"), (59_990, "1 min"), (61_000, "1 min 1 s"), (7_290_000, "2 h 1 min")],
)
def test_a_duration(milliseconds, shown):
    assert lasting(milliseconds) == shown
