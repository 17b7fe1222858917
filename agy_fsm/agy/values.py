"""agy's JSON is read for what it holds: a value of the wrong type counts as absent."""

from typing import Any

from ..machine.facts import Usage


def as_object(value: object) -> dict[str, Any]:
    return value if type(value) is dict else {}


def as_list(value: object) -> list[Any]:
    return value if type(value) is list else []


def as_int(value: object) -> int:
    return value if type(value) is int and abs(value) < 2**63 else 0


def as_text(value: object) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot hold."""
    if type(value) is not str:
        return ""
    return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_usage(value: object) -> Usage | None:
    """None unless agy really reported numbers, since only a reported zero may earn a retry."""
    counts = {key: count for key, count in as_object(value).items() if key.endswith("_tokens")}
    if not counts or any(type(count) is not int for count in counts.values()):
        return None
    output = as_int(counts.get("output_tokens")) or as_int(counts.get("thinking_tokens"))
    given = as_int(counts.get("input_tokens")) or max(0, as_int(counts.get("total_tokens")) - output)
    return Usage(given, output, as_int(counts.get("cache_read_tokens")))
