"""A turn that ended on a permission: which rule it lacked, or why a rule that it had did not help."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..text import Next, sample
from .recovery import resume_call

if TYPE_CHECKING:
    from ..agy.settings import Saved
    from ..receipt.history import History


def reason(history: History) -> str:
    saved = _saved()
    rules = _wanted(history, saved)
    if rules and all(_is_granted(rule, history, saved) for rule in rules):
        return f"agy stopped at a permission for {sample(rules)}, although that rule was granted."
    return f"agy stopped because it needs permission for {sample(rules) or 'a tool'}, and cannot ask when headless."


def next_step(history: History) -> Next:
    saved, run = _saved(), history.run
    rules = _wanted(history, saved)
    if run.terms.posture.read_only and any(rule.startswith("write_file") for rule in rules):
        return Next("Ask the user whether agy may edit files; if so:", resume_call(history, ("mode", "accept-edits")))
    if saved.tool_permission == "strict":
        return Next("Ask the user about agy's saved toolPermission, `strict`, which asks whatever the rules allow.")
    if asking := [ask for rule in rules for ask in _asking(rule, saved)]:
        return Next(f"Ask the user about agy's saved ask rule {sample(asking)}, which outranks any --allow.")
    if not rules or not all(rule.endswith(")") for rule in rules):
        shapes = [rule if rule.endswith(")") else f"{rule}(<target>)" for rule in rules or ("<action>",)]
        return Next(f"Ask the user whether to grant a narrow rule with --allow: {', '.join(shapes)}.")
    missing = [rule for rule in rules if not _is_granted(rule, history, saved)]
    if not missing:
        return Next(f"Tell the user that granting it again will not help: {_why_refused_again(rules, history)}.")
    if run.retried or not run.conversation:
        return Next(f"Ask the user whether to run the task anew with --allow: {', '.join(missing)}.")
    return Next(call=resume_call(history, *(("allow", rule) for rule in missing)))


def _saved() -> Saved:
    from ..agy import settings

    return settings.load()


def _wanted(history: History, saved: Saved) -> list[str]:
    """Where agy named both `command` and `unsandboxed` for one step, the first is tried before the second."""
    rules = list(history.wanted_rules)
    for rule in history.wanted_rules:
        plain = rule.replace("unsandboxed", "command", 1)
        if rule.startswith("unsandboxed") and plain in rules:
            rules.remove(plain if _is_granted(plain, history, saved) else rule)
    return rules


def _is_granted(rule: str, history: History, saved: Saved) -> bool:
    """Only the very rule counts. A wider one may miss a chain or a redirection, which the exact one covers."""
    from ..agy.permissions import expanded

    return rule in expanded(history.run.terms.posture.allow) or rule in saved.rules("allow")


def _asking(rule: str, saved: Saved) -> list[str]:
    """The saved ask rules that cover what this rule would allow."""
    from ..agy.permissions import covers, targets

    action, _, target = rule.removesuffix(")").partition("(")
    if action in ("command", "unsandboxed"):
        parts = re.split(r"&&|\|\||[;|]", target)
        return [
            f"command({ask})" for ask in targets(saved.rules("ask"), "command") if any(covers(ask, p) for p in parts)
        ]
    asks = targets(saved.rules("ask"), action)
    return [f"{action}({ask})" for ask in asks if ask in ("*", target) or _lies_below(target, ask)]


def _lies_below(target: str, ask: str) -> bool:
    """As a path, as a tool of an MCP server, or as a subdomain."""
    top = ask.removesuffix("*").rstrip("/\\")
    return target.startswith((f"{top}/", f"{top}\\")) or target.endswith(f".{ask}")


def _why_refused_again(rules: list[str], history: History) -> str:
    causes = []
    if any(re.search(r"[;|<>`]|&&|\$\(", rule) for rule in rules if rule.startswith("command")):
        causes.append("agy checks each part of a chain or a redirection by itself")
    if history.run.terms.posture.sandbox and any(rule.startswith("command") for rule in rules):
        causes.append("the command may need to leave --sandbox")
    causes.append("a project's or an organisation's policy may outrank it (`agy -p /permissions` shows what is loaded)")
    return "; or ".join(causes)
