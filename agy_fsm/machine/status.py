"""How a run can end, and the exit code that says so."""

from enum import StrEnum
from typing import Self


class Status(StrEnum):
    exit_code: int

    def __new__(cls, name: str, exit_code: int = 1) -> Self:
        status = str.__new__(cls, name)
        status._value_ = name
        status.exit_code = exit_code
        return status

    INVALID_REQUEST = "INVALID_REQUEST", 2
    AGY_NOT_FOUND = "AGY_NOT_FOUND", 3
    AGY_VERSION_UNSUPPORTED = "AGY_VERSION_UNSUPPORTED", 3
    HOST_SANDBOX_BLOCKED = "HOST_SANDBOX_BLOCKED", 3
    AUTH_REQUIRED = "AUTH_REQUIRED", 3
    WORKSPACE_UNTRUSTED = "WORKSPACE_UNTRUSTED", 3
    CONVERSATION_BUSY = "CONVERSATION_BUSY", 75
    WORKSPACE_BUSY = "WORKSPACE_BUSY", 75
    CONVERSATION_NOT_FOUND = "CONVERSATION_NOT_FOUND", 1
    INTERRUPTED = "INTERRUPTED", 130
    READ_ONLY_VIOLATED = "READ_ONLY_VIOLATED", 7
    SCOPE_VIOLATED = "SCOPE_VIOLATED", 7
    QUOTA_EXHAUSTED = "QUOTA_EXHAUSTED", 6
    HEADLESS_PERMISSION_BLOCKED = "HEADLESS_PERMISSION_BLOCKED", 4
    TIMEOUT = "TIMEOUT", 5
    IDLE_TIMEOUT = "IDLE_TIMEOUT", 5
    INCOMPLETE = "INCOMPLETE", 5
    NO_TERMINAL_RESULT = "NO_TERMINAL_RESULT", 5
    ERROR = "ERROR", 1
    NO_FINAL_RESPONSE = "NO_FINAL_RESPONSE", 5
    SCHEMA_MISMATCH = "SCHEMA_MISMATCH", 7
    VERIFY_FAILED = "VERIFY_FAILED", 7
    SUCCESS = "SUCCESS", 0

    # Never a verdict: only the reader of an unfinished receipt reports these.
    RUNNING = "RUNNING", 75
    ABANDONED = "ABANDONED", 5
