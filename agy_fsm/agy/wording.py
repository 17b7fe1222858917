"""agy's own words. When a release changes a message or renames a tool, this is the file to change."""

import re

from ..machine.facts import Phase, Sign

# Both tables are tried in order on each line of stderr and of a result's `error`, never on the answer. The first
# match wins, since a message may go on to quote a command. Each row: the sign, a lower-case keyword, its pattern.

# What happened to the turn. These hold whatever error code comes with them.
NOTICES = (
    (Sign.PRINT_TIMEOUT, "print timeout", r"print timeout after"),
    (Sign.PRINT_TIMEOUT, "print_timeout", r'"reason": ?"print_timeout"'),
    (Sign.PRINT_TIMEOUT, "waiting for response", r"time(out|d out) waiting for response(?! header)"),
    (Sign.DENIED, "headless mode", r"headless mode can(not|'t) prompt"),
    (Sign.DENIED, "auto-denied", r"\bauto-denied"),
    (Sign.WORK_KILLED, "background task", r"terminat(ing|ed) [1-9]\d* background task"),
    (Sign.WAITING, "background task", r"waiting .{0,40}\b[1-9]\d* background task"),
    (Sign.WAITING, "agent idle", r"agent idle\W+waiting(?!.*\b0 background)"),
    (Sign.SIGN_IN_PROMPT, "to log in", r"^\W*authentication required\W+please visit the url to log in"),
    (Sign.SIGN_IN_PROMPT, "waiting for authentication", r"^\W*waiting for authentication"),
    (Sign.SIGN_IN_PROMPT, "authorization code", r"paste the authorization code"),
    (Sign.SANDBOXED, "listen tcp", r"listen tcp.{0,80}(not permitted|permission denied|forbidden)"),
    (Sign.CONVERSATION_MISSING, "not found", r'conversation "[^"]{0,200}" not found'),
    (Sign.MODE_DROPPED, "--mode", r"unrecognized --mode value|--mode \S+ (has no effect|is not available)"),
    (Sign.INTERRUPTED, "interrupted", r"^(error: )?interrupted\W*$"),
    (Sign.INTERRUPTED, "context cancel", r"^(error: )?context cancell?ed\W*$"),
    # The first line of a dump by Go's runtime, or by a library that agy is linked with.
    (Sign.CRASH, "panic: ", r"^panic: "),
    (Sign.CRASH, "fatal error: ", r"^fatal error: "),
    (Sign.CRASH, "sig", r"^(\*\*\* )?sig(segv|ill|bus|abrt|fpe|sys|trap|quit)\b"),
    (Sign.CRASH, "exception 0x", r"^exception 0x"),
    (Sign.CRASH, "check failed: ", r"^f\d{4} .{0,200}check failed: "),
    (Sign.CRASH, "segmentation fault", r"segmentation fault"),
    (Sign.CRASH, "illegal instruction", r"illegal instruction"),
)
# Why it failed. An error code outranks these; see causes.py.
CAUSES = (
    (Sign.KEY_MISSING, "gemini_api_key", r"gemini_api_key.{0,40}(not set|unset|missing|empty|required)"),
    (Sign.KEY_REJECTED, "key", r"api[ _]key.{0,40}(not valid|invalid|expired|leaked|revoked|suspended|blocked)"),
    (Sign.KEY_REJECTED, "api key", r"(invalid|expired|revoked|valid) api key"),
    (Sign.ACCOUNT_REFUSED, "eligible", r"(not |in)eligible"),
    (Sign.ACCOUNT_REFUSED, "account", r"verify your account|account.{0,30}(be verified|verification|not verified)"),
    (Sign.ACCOUNT_REFUSED, "account", r"account (has been|is|was) (\w+ )?(disabled|suspended|blocked|restricted)"),
    (Sign.ACCOUNT_REFUSED, "account", r"disabled (in|for) (this|your) account"),
    (Sign.ACCOUNT_REFUSED, "terms of service", r"violat.{0,30}terms of service|terms of service violation"),
    (Sign.ACCOUNT_REFUSED, "validation_required", r"validation_required"),
    (Sign.CERTIFICATE, "x509", r"\bx509: "),
    (Sign.CERTIFICATE, "certificate", r"(verify|bad|unknown|expired|untrusted|self.signed|invalid) certificate"),
    (Sign.CERTIFICATE, "certificate", r"certificate.(verif|signed by unknown|has expired|is not (trusted|valid))"),
    (Sign.SIGNED_OUT, "authentication", r"authentication (required|failed|timed out|expired)"),
    (Sign.SIGNED_OUT, "please", r"please (sign in|log back in)"),
    (Sign.QUOTA, "quota", r"quota (reached|exceeded|exhausted)|(exhausted|exceeded) your .{0,20}quota"),
    (Sign.QUOTA, "exhausted", r"resource has been exhausted"),
    (Sign.QUOTA, "credits", r"credits balance is too low"),
    (Sign.REGION, "location", r"location is not supported"),
    (Sign.REJECTED, "model", r"invalid model selection|unknown model|model not found|as a known model"),
    (Sign.REJECTED, "--effort", r"invalid --effort|conflicts with --effort"),
    (Sign.REJECTED, "unknown agent", r"unknown agent"),
    (Sign.REJECTED, "flag", r"flags? provided but not defined|flag needs an argument|for flag -"),
    (Sign.REJECTED, "stream input", r"^(?!warning).*stream input"),
    (Sign.REJECTED, "--input-format", r"unavailable with --input-format"),
    (Sign.REJECTED, "print mode", r"not available in print mode"),
    (Sign.REJECTED, "error: ", r"error: (empty prompt|unexpected argument|(invalid )?--[a-z]|.{0,20}--json-schema)"),
    (Sign.REJECTED, "safety", r"blocked by content safety"),
)
# An error that says that the answer broke off. It may end a line that gives any of the causes above.
CUT_SHORT = (
    r"(?i)\bstream (was |has been |is )?(interrupted|cut|closed|ended|broken|aborted|reset)|please continue the task"
    r"|\b(response|output|answer) (may be|might be|is|was|has been) (truncated|incomplete|partial|cut)"
    r"|unexpected (eof|end of)|improperly formatted function call|blocked by content safety"
)
BAD_MODEL = "invalid model selection"
ERROR_RECORD = "AGY_ERROR:"
FATAL_PREFIXES = ("error:", ERROR_RECORD)
# The HTTP code of each gRPC status, in the order of gRPC's own numbers. Zero says nothing about the cause.
GRPC_STATUSES = {
    "OK": 0,
    "CANCELLED": 0,
    "UNKNOWN": 0,
    "INVALID_ARGUMENT": 400,
    "DEADLINE_EXCEEDED": 504,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "PERMISSION_DENIED": 403,
    "RESOURCE_EXHAUSTED": 429,
    "FAILED_PRECONDITION": 400,
    "ABORTED": 409,
    "OUT_OF_RANGE": 400,
    "UNIMPLEMENTED": 501,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DATA_LOSS": 500,
    "UNAUTHENTICATED": 401,
}
HTTP_CODE = r'(?i)(?:\berror|\(code|\bhttp(?:/[\d.]+)?|\bstatus(?: code)?|"code")[ :=]{1,2}([45]\d\d)\b'
NEAR_A_CODE = ("error:", "(code ", "code = ", ", message: ")  # in lower case
GO_RPC_STATUS = r"\bcode = ([A-Z][A-Za-z]+)"
API_ERROR = r"Error (\d{3}), Message: (.*?),? Status: ([A-Z_]+)"

STATUSES = {"CANCELED": Sign.INTERRUPTED, "CANCELLED": Sign.INTERRUPTED, "INTERRUPTED": Sign.INTERRUPTED}
FINISHED_REASONS = {"print_timeout": Sign.PRINT_TIMEOUT, "interrupted": Sign.INTERRUPTED}

# Tried in order on the error of a tool step.
TOOL_REFUSALS = (
    (Phase.VETOED, re.compile(r"deny rule|denied by pre-tool hook")),
    (Phase.SOFT_DENIED, re.compile(r"user denied permission|headless mode cannot prompt")),
    (Phase.VETOED, re.compile(r"^permission check failed")),
)
REFUSED_ACTION = re.compile(r'permission check failed for (\w{1,40}) ("(?>[^"\\]|\\.)*+")')
# With an API key, lines such as `Created At:` come first.
EXIT_CODE = re.compile(r"(?:\s*\w+ At: [^\n]*\n){0,5}\s*Command exited with code (-?\d{1,10})\b")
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
TARGET_PARAMETERS = ("CommandLine", "TargetFile", "Path", "AbsolutePath", "DirectoryPath", "SearchPath", "Url", "Query")
# Together they are the target of a step that starts, messages, lists or kills sub-agents or tasks.
AGENT_PARAMETERS = ("Action", "Role", "Recipient", "ConversationIds")
# The permission that each tool asks for.
ACTIONS = {
    "run_command": "command",
    "read_url_content": "read_url",
    "call_mcp_tool": "mcp",
    **dict.fromkeys(FILE_READERS, "read_file"),
    **dict.fromkeys(FILE_WRITERS, "write_file"),
}
# What a command asks for besides, in order to leave the sandbox or to run as an administrator.
COMMAND_ACTIONS = ("unsandboxed", "escalate_admin")
