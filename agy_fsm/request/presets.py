"""What `review` and `delegate` grant by themselves, on the command line and over MCP alike."""

from dataclasses import replace
from typing import Any

from ..agy.permissions import CHECK_WORD, READ_ONLY_WORD
from .options import OF_DELEGATE, OF_REVIEW
from .validation import Options, given_among
from .values import Caller


def of_review(options: Options) -> dict[str, Any]:
    return given_among(options, OF_REVIEW) | {"mode": "plan", "sandbox": True, "allow": [READ_ONLY_WORD]}


def of_delegate(options: Options) -> dict[str, Any]:
    given = given_among(options, OF_DELEGATE)
    return given | {"mode": "accept-edits", "sandbox": True, "allow": rules_of_delegate(given)}


def rules_of_delegate(options: Options) -> list[str]:
    return [*dict.fromkeys([READ_ONLY_WORD, *([CHECK_WORD] if options.get("verify") else []), *_rules_in(options)])]


def with_own_rules_noted(caller: Caller | None, options: Options) -> Caller:
    """So that the receipt does not say that a flag gave them."""
    caller = caller or Caller()
    own = {f"allow={rule}": "tool" for rule in (READ_ONLY_WORD, CHECK_WORD) if rule not in _rules_in(options)}
    return replace(caller, granted_by=own | caller.granted_by)


def _rules_in(options: Options) -> list[str]:
    rules = options.get("allow") or []
    return [*rules] if isinstance(rules, list | tuple) else [rules]
