"""Python before 3.11.5, which Debian 12 has, does not go back when a round of `(?:...)*+` fails halfway.

It does for `(?>...)*+`, which means the same.
"""

import re

import pytest

from ..host import ROOT

TOKEN = re.compile(
    r"\\.|\[\^?(?:\\.|[^]\\])+]|(?P<opening>\((?:\?>)?)|(?P<closing>\))(?P<possessive>(?:[*+?]|\{[^\s()]+?})\+)?"
)


def unsafe_repeats(line):
    """Where the groups begin that are repeated possessively, and are not atomic."""
    opened = []
    for token in TOKEN.finditer(line):
        if token["opening"]:
            opened.append(token)
        elif token["closing"] and opened and (opening := opened.pop())[0] == "(" and token["possessive"]:
            yield opening.start()


@pytest.mark.parametrize(
    ("pattern", "places"), [(r"a(?:(?!b).)*+", [1]), (r"(?:[)]\)){1,9}+", [0]), (r"(?>(?!b).)*+(a)+", [])]
)
def test_they_are_recognised(pattern, places):
    assert list(unsafe_repeats(pattern)) == places


def test_the_source_has_none():
    lines = (line for file in (ROOT / "agy_fsm").rglob("*.py") for line in file.read_text("utf-8").splitlines())

    assert [line for line in lines if list(unsafe_repeats(line))] == []
