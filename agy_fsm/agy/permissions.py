"""agy's permission rules: the set that `--allow read-only` stands for, and what a set of rules lets agy run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

READ_ONLY_WORD = "read-only"
# A rule covers a command with any arguments, so none of these has an option that names a program to run. That rules
# out find, sed, awk, xargs, rg (--pre), sort (--compress-program) and git grep (-O). It also leaves out tree, uniq
# and file, which can write a file, and git's commands that both list and change, such as branch and tag.
READ_ONLY_COMMANDS = (
    *("ls", "pwd", "stat", "du", "cat", "head", "tail", "nl", "wc", "cut", "grep", "diff"),
    *("git status", "git ls-files", "git ls-tree", "git rev-parse", "git log", "git show", "git diff", "git blame"),
)
READ_ONLY = tuple(f"command({command})" for command in READ_ONLY_COMMANDS)
# Git's history cannot be read without commands that take --output, which writes a file, and two options that run
# the user's own diff helpers. A pattern matches one word, so each position of the option needs a rule.
GUARDED_POSITIONS = 20
READ_ONLY_DENIALS = tuple(
    f"command(regex:git (log|show|diff|blame) {'.* ' * skipped}--(output|output=.*|ext-diff|textconv))"
    for skipped in range(GUARDED_POSITIONS)
)
_LISTING_COMMANDS = ("ls", "find", "tree", "fd", "rg", "rg --files", "dir", "Get-ChildItem", "git", "git ls-files")


def expanded(allow: Iterable[str]) -> tuple[str, ...]:
    """The rules as agy takes them, with the word `read-only` replaced by its set."""
    rules = (rule for entry in allow for rule in (READ_ONLY if entry == READ_ONLY_WORD else (entry,)))
    return tuple(dict.fromkeys(rules))


def targets(rules: Iterable[object], action: str) -> tuple[str, ...]:
    """What stands in the brackets of each rule for this action."""
    matches = (re.fullmatch(rf"{action}\((.+)\)", rule.strip(), re.DOTALL) for rule in rules if isinstance(rule, str))
    return tuple(dict.fromkeys(match[1] for match in matches if match))


def covers(target: str, command: str) -> bool:
    """Whether a command rule's target matches this command, as a prefix of words or of patterns for words."""
    if target == "*":
        return True
    wanted, words = target.removeprefix("regex:").split(), command.split()
    if not 0 < len(wanted) <= len(words):
        return False
    if not target.startswith("regex:"):
        return wanted == words[: len(wanted)]
    try:
        return all(map(re.fullmatch, wanted, words))
    except re.error:
        return False


@dataclass(frozen=True)
class Commands:
    """The shell commands of one run, as the targets of its rules."""

    allowed: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()  # Nobody can answer, so these end the turn.
    denied: tuple[str, ...] = ()

    @classmethod
    def of(cls, allow: Sequence[object], ask: Sequence[object], deny: Sequence[object]) -> "Commands":
        """Deny outranks ask, and ask outranks allow, so an allow rule that either covers is left out."""
        asked, denied = targets(ask, "command"), targets(deny, "command")
        barred = (*asked, *denied)
        allowed = (rule for rule in targets(allow, "command") if not any(covers(bar, rule) for bar in barred))
        return cls(tuple(allowed), asked, denied)

    @property
    def can_list_files(self) -> bool:
        return any(self.permit(command) for command in _LISTING_COMMANDS)

    def permit(self, command: str) -> bool:
        barred = any(covers(target, command) for target in (*self.asked, *self.denied))
        return not barred and any(covers(target, command) for target in self.allowed)
