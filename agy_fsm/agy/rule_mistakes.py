"""Rules that agy takes without a word, and that do not match what their author meant. Other tools' syntax, mostly."""

import re
from typing import NamedTuple

from .shells import as_pattern

_RULE = re.compile(r"(?s)(\w+)\((.+)\)")


class Mistake(NamedTuple):
    why: str
    right: str  # the rule that was probably meant


def mistake_in(rule: object) -> Mistake | None:
    match = _RULE.fullmatch(rule.strip()) if isinstance(rule, str) else None
    if not match or match[2] == "*":
        return None
    action, target = match.groups()
    found = None
    if action in ("command", "unsandboxed") and "*" in target:
        found = _in_command(target.strip())
    elif action in ("read_file", "write_file") and "*" in target:
        folder = re.sub(r"(?s)[^/\\]*\*.*", "", target)
        found = Mistake("a path is no glob, and covers all that is below it", folder.rstrip("/\\") or folder or ".")
    elif action in ("read_url", "execute_url") and re.search("[*/]", target):
        domain = re.sub(r"(?s)^([\w*]+://)?(\*\.?)?|[/*].*", "", target)
        found = Mistake("it takes a domain, and covers its subdomains", domain or "*")
    elif action == "mcp" and not re.fullmatch(r"[^*/]+/(\*|[^*]+)", target):
        found = Mistake("it takes one tool of a server, or all of them", f"{re.split('[/*]', target)[0] or 'SERVER'}/*")
    return found and Mistake(found.why, f"{action}({found.right})")


def _in_command(target: str) -> Mistake | None:
    if target.startswith("regex:"):
        right = re.sub(r"(?<=\s)\*(?=\s|$)", ".*", re.sub(r"(\s+\*)+$", "", target))
        return Mistake("`*` alone is no regular expression", right) if right != target else None
    if re.search(r"[;|&<>`\n]|\$\(", target):  # Such a rule is for that very line.
        return None
    start = re.sub(r"(?:(?:^|[\s:]+)\*+)+$", "", target)
    if start == target and not target.endswith("*") and "*" not in target.split():
        return None  # A glob for the shell, as in `ls *.py`
    if "*" in start:
        return Mistake("`*` is no wildcard there", as_pattern(start).replace(r"\*", ".*"))
    return Mistake("`*` is no wildcard there, and a rule covers any further words as it is", start or "*")
