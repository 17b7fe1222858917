"""Writes the plugin's copy of SKILL.md for Codex, which takes no skill from a plugin's root and drops links."""

from ..host import ROOT

COPY = ROOT / ".codex-plugin/skills/call-agy/SKILL.md"


def text():
    skill = (ROOT / "SKILL.md").read_text()
    skill = skill.replace("---\n", "---\n# `make docs` writes this file from the SKILL.md at the root.\n", 1)
    skill = skill.replace("`$SKILL` is this file's folder.", "`$SKILL` is `../../..` from this file's folder.")
    return skill.replace("](docs/", "](../../../docs/")


if __name__ == "__main__":
    COPY.write_text(text())
