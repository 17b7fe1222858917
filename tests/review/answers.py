"""What agy answers in a review of changes."""

from ..host import INIT


def finding(file, line, quote, **more):
    return {
        "severity": "high",
        "title": "A fault",
        "file": file,
        "line": line,
        "quote": quote,
        "explanation": "Why.",
    } | more


def answering(*findings):
    return [INIT, ("result", {"structured_output": {"summary": "In short.", "findings": findings}})]
