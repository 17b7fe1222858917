"""agy's permission rules: the set that `--allow read-only` stands for, and what a set of rules lets agy do."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .shells import CMDLETS, GIT_READERS, POWERSHELL, SHELL, as_pattern

ACTIONS = ("command", "unsandboxed", "read_file", "write_file", "read_url", "execute_url", "mcp")

READ_ONLY_WORD, CHECK_WORD = "read-only", "check"
READ_ONLY = tuple(f"command({command})" for command in SHELL.readers)
# Git's history cannot be read without commands that take --output, which writes a file, and two options that run
# the user's own diff helpers. A pattern matches one word, so each position of the option needs a rule.
GUARDED_POSITIONS = 20
_GUARDED = {"git (log|show|diff|blame)": "--(output|output=.*|ext-diff|textconv)"}
if SHELL is POWERSHELL:  # There any argument may be an expression or a script block, which can do anything.
    _GUARDED |= dict.fromkeys((f"({'|'.join(CMDLETS)})", f"git ({'|'.join(GIT_READERS)})"), r".*[\x28\x7b].*")
READ_ONLY_DENIALS = tuple(
    f"command(regex:{start} {'.* ' * skipped}{argument})"
    for start, argument in _GUARDED.items()
    for skipped in range(GUARDED_POSITIONS)
)
_LISTING_COMMANDS = ("ls", "find", "tree", "fd", "rg", "rg --files", "dir", "Get-ChildItem", "git", "git ls-files")
_PLAIN_WORDS = r"(?!regex:)[\w ./\\:=-]+"
_CHAIN = r"&&|\|\||[;|]"
_REDIRECTION = r"[<>`]|\$\("


class Permission(NamedTuple):
    """`action(target)`. A bare action stands for a rule whose target is not known."""

    action: str
    target: str = ""

    @classmethod
    def of(cls, text: str) -> "Permission":
        match = re.fullmatch(r"(?s)(\w+)\((.+)\)", text.strip())
        return cls(match[1], match[2]) if match else cls(text)

    def __str__(self) -> str:
        return f"{self.action}({self.target})" if self.target else self.action

    @property
    def is_compound(self) -> bool:
        return self.action == "command" and bool(re.search(f"{_CHAIN}|{_REDIRECTION}", self.target))

    def covers(self, other: "Permission") -> bool:
        """Whether this rule matches the other's target, by agy's documentation."""
        if self.action != other.action:
            return False
        if self.target in ("*", other.target):
            return True
        if self.action in ("command", "unsandboxed"):
            return _begins(other.target, self.target)
        if self.action in ("read_url", "execute_url"):
            return other.target.endswith(f".{self.target}")
        top = self.target.removesuffix("*").rstrip("/\\")  # a folder, or an MCP server
        return other.target.startswith((f"{top}/", f"{top}\\"))

    def meets(self, other: "Permission") -> bool:
        """Whether this rule matches the other's target, or any part of it if that is a chain of commands."""
        if other.action in ("command", "unsandboxed"):
            return any(map(self.covers, _parts(other)))
        return self.covers(other)


def parsed(rules: Iterable[object]) -> list[Permission]:
    """The well-formed ones, each once. agy drops the others too."""
    unique = dict.fromkeys(Permission.of(rule) for rule in rules if isinstance(rule, str))
    return [rule for rule in unique if rule.target]


def expanded(allow: Iterable[str]) -> tuple[str, ...]:
    """The rules as agy takes them, with the word `read-only` replaced by its set."""
    rules = (rule for entry in allow for rule in (READ_ONLY if entry == READ_ONLY_WORD else (entry,)))
    return tuple(dict.fromkeys(rules))


def with_check(allow: Iterable[str], check: str) -> tuple[str, ...]:
    """The rules, with the word `check` replaced by one for each command of that chain. None may be a pattern."""
    parts = (part.strip() for part in re.findall(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;|&\n])+""", check))
    own = [f"command({part})" for part in parts if part not in ("", "*") and not part.startswith("regex:")]
    return tuple(rule for entry in allow for rule in (own if entry == CHECK_WORD else (entry,)))


def is_in_read_only_set(rule: Permission) -> bool:
    """Whether `--allow read-only` would grant all that this rule does."""
    if rule.action != "command" or re.search(_REDIRECTION, rule.target):
        return False
    read_only = Commands.of(READ_ONLY, (), READ_ONLY_DENIALS)
    return all(read_only.permit(part.target) for part in _parts(rule))


def in_every_form(rules: Sequence[str]) -> list[str]:
    """In PowerShell a plain rule has been seen to miss, and Google advises a pattern. So both are sent."""
    plain = (rule for rule in parsed(rules) if rule.action == "command" and re.fullmatch(_PLAIN_WORDS, rule.target))
    patterns = [f"command({as_pattern(rule.target)})" for rule in plain] if SHELL is POWERSHELL else []
    return [*rules, *patterns]


class Commands(NamedTuple):
    """The shell commands of one run, as the targets of its rules."""

    allowed: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()  # Nobody can answer, so these end the turn.
    denied: tuple[str, ...] = ()

    @classmethod
    def of(cls, allow: Sequence[object], ask: Sequence[object], deny: Sequence[object]) -> "Commands":
        """Deny outranks ask, and ask outranks allow, so an allow rule that either covers is left out."""
        asked, denied = _command_targets(ask), _command_targets(deny)
        # Only a rule with the same first word or a pattern can cover another, and there may be thousands of each.
        barred = defaultdict(list)
        for bar in (*asked, *denied):
            barred["" if bar == "*" or bar.startswith("regex:") else _first_word(bar)].append(bar)
        allowed = (
            target
            for target in _command_targets(allow)
            if not any(_begins(target, bar) for bar in (*barred[""], *barred[_first_word(target)]))
        )
        return cls(tuple(allowed), asked, denied)

    @property
    def can_list_files(self) -> bool:
        """Never for certain in PowerShell, where rules have been seen to miss."""
        return SHELL is not POWERSHELL and any(map(self.permit, _LISTING_COMMANDS))

    def permit(self, command: str) -> bool:
        barred = any(_begins(command, target) for target in (*self.asked, *self.denied))
        return not barred and any(_begins(command, target) for target in self.allowed)


def _command_targets(rules: Iterable[object]) -> tuple[str, ...]:
    return tuple(rule.target for rule in parsed(rules) if rule.action == "command")


def _first_word(target: str) -> str:
    return target.strip().partition(" ")[0]


def _parts(chain: Permission) -> list[Permission]:
    return [Permission("command", part.strip()) for part in re.split(_CHAIN, chain.target)]


def _begins(command: str, target: str) -> bool:
    """Whether the command begins with the words of a rule's target, or with words that match its patterns."""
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
