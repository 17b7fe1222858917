"""agy's own words. When a release changes a message or renames a tool, this is the file to change."""

import re

from ..machine.facts import Phase, Sign

# Tried in order on each line of stderr and of a result's `error`, never on the answer. The first match wins,
# since a message may go on to quote a command. Each row: the sign, a lower-case keyword, the pattern around it.
DIAGNOSTICS = (
    (Sign.PRINT_TIMEOUT, "print timeout", r"print timeout after"),
    (Sign.PRINT_TIMEOUT, "print_timeout", r'"reason": ?"print_timeout"'),
    (Sign.PRINT_TIMEOUT, "waiting for response", r"time(out|d out) waiting for response"),
    (Sign.DENIED, "headless mode", r"headless mode can(not|'t) prompt"),
    (Sign.DENIED, "auto-denied", r"\bauto-denied"),
    (Sign.WORK_KILLED, "background task", r"terminat(ing|ed) [1-9]\d* background task"),
    (Sign.SIGN_IN_PROMPT, "to log in", r"^\W*authentication required\W+please visit the url to log in"),
    (Sign.SIGN_IN_PROMPT, "waiting for authentication", r"^\W*waiting for authentication"),
    (Sign.SIGN_IN_PROMPT, "authorization code", r"paste the authorization code"),
    (Sign.SIGNED_OUT, "authentication", r"authentication (required|failed|timed out|expired)"),
    (Sign.SIGNED_OUT, "please", r"please (sign in|log back in)"),
    (Sign.SIGNED_OUT, "unauthenticated", r"unauthenticated \(code 401\)|\"status\": ?\"unauthenticated\""),
    (Sign.SIGNED_OUT, "gemini_api_key", r"gemini_api_key environment variable is not set"),
    (Sign.SANDBOXED, "listen tcp", r"listen tcp.{0,80}(not permitted|permission denied|forbidden)"),
    (Sign.QUOTA, "quota", r"quota (reached|exceeded|exhausted)|(exhausted|exceeded) your .{0,20}quota"),
    (Sign.QUOTA, "credits", r"credits balance is too low"),
    (Sign.CONVERSATION_MISSING, "not found", r'conversation "[^"]{0,200}" not found'),
    (Sign.REGION, "location", r"location is not supported"),
    (Sign.MODE_DROPPED, "--mode", r"unrecognized --mode value|--mode \S+ (has no effect|is not available)"),
    (Sign.REJECTED, "model", r"invalid model selection|unknown model|model not found|as a known model"),
    (Sign.REJECTED, "--effort", r"invalid --effort|conflicts with --effort"),
    (Sign.REJECTED, "unknown agent", r"unknown agent"),
    (Sign.REJECTED, "flag", r"flags? provided but not defined|flag needs an argument|for flag -"),
    (Sign.REJECTED, "stream input", r"^(?!warning).*stream input"),
    (Sign.REJECTED, "--input-format", r"unavailable with --input-format"),
    (Sign.REJECTED, "print mode", r"not available in print mode"),
    (Sign.REJECTED, "error", r"error: (empty prompt|unexpected argument|--settings|.{0,20}--json-schema)"),
    (Sign.REJECTED, "invalid_argument", r"invalid_argument"),
    (Sign.REJECTED, "safety", r"blocked by content safety"),
    (Sign.INTERRUPTED, "interrupted", r"^(error: )?interrupted\W*$"),
    (Sign.INTERRUPTED, "context cancel", r"^(error: )?context cancell?ed\W*$"),
)
FATAL_PREFIXES = ("error:", "AGY_ERROR:")

STATUSES = {"CANCELED": Sign.INTERRUPTED, "CANCELLED": Sign.INTERRUPTED, "INTERRUPTED": Sign.INTERRUPTED}
FINISHED_REASONS = {"print_timeout": Sign.PRINT_TIMEOUT, "interrupted": Sign.INTERRUPTED}

# Tried in order on the error of a tool step.
TOOL_REFUSALS = (
    (Phase.VETOED, re.compile(r"deny rule|denied by pre-tool hook")),
    (Phase.SOFT_DENIED, re.compile(r"user denied permission|headless mode cannot prompt")),
    (Phase.VETOED, re.compile(r"^permission check failed")),
)
REFUSED_ACTION = re.compile(r'permission check failed for (\w+) "')
DENIED_ACTION = re.compile(r'required the "(\w+)" permission')
QUOTA_RESET = re.compile(r"[Rr]esets? (?:in|at|after|on) [^\s\"]*[^\s\".]")

# Steps that do nothing to the workspace, unless they name a tool. Any other kind is taken for one that may write.
INERT_STEPS = {"user_input", "agent_response", "checkpoint", "system_message", "error_message", "unknown"}
FILE_READERS = {"view_file", "read_file", "list_dir", "find_by_name", "grep_search"}
READ_ONLY_TOOLS = FILE_READERS | {
    *("read_url_content", "search_web", "list_resources", "read_resource", "list_permissions"),
    *("command_status", "wait", "wait_5_seconds", "finish", "ask_question"),
}
FILE_WRITERS = {
    *("write_to_file", "replace_file_content", "multi_replace_file_content", "sed_file", "notebook_edit"),
    *("write_file", "edit_file"),
}
TARGET_PARAMETERS = ("CommandLine", "TargetFile", "Path", "AbsolutePath", "DirectoryPath", "SearchPath", "Url")
# The permission that each tool asks for.
ACTIONS = {
    "run_command": "command",
    "read_url_content": "read_url",
    **dict.fromkeys(FILE_READERS, "read_file"),
    **dict.fromkeys(FILE_WRITERS, "write_file"),
}
