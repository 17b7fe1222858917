"""The options that commands share, with their help."""

from typing import Annotated, Any

from typer import Argument, Option


def _option(panel: str, *names: str, help: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=default)


def _limit(name: str, help: str, default: str) -> Any:
    return _option("Limits", name, help=help, metavar="DUR", default=default)


_TASK, _POSTURE, _EVIDENCE, _AGY, _OUTPUT = "Task", "What agy may do", "Evidence", "agy", "Output"
Text = str | None
Texts = list[str] | None

Run = Annotated[str, Argument(metavar="RUN", help="A run id, a unique prefix of one, or a receipt's path.")]
OptionalRun = Annotated[Text, Argument(metavar="RUN", help="A run id, a unique prefix of one, or a receipt's path.")]

Task = Annotated[Text, Argument(metavar="TASK", help="The task. Or give --task, --task-file or stdin.")]
TaskOption = Annotated[Texts, _option(_TASK, "--task", "-t", metavar="TEXT", help="The task.")]
TaskFile = Annotated[Texts, _option(_TASK, "--task-file", metavar="PATH", help="A UTF-8 file that holds the task.")]
Workspace = Annotated[str, _option(_TASK, "--workspace", "-w", metavar="DIR", help="Where agy works.", default=True)]
Hints = Annotated[Texts, _option(_TASK, "--file", "-f", metavar="PATH", help="Look here first. Grants no access.")]
Conversation = Annotated[Text, _option(_TASK, "--conversation", metavar="ID", help="Resume this conversation.")]
Continue = Annotated[bool, _option(_TASK, "--continue", "-c", help="Resume agy's latest conversation.")]

Mode = Annotated[Text, _option(_POSTURE, "--mode", metavar="MODE", help="plan or accept-edits; else agy may edit.")]
Sandbox = Annotated[bool, _option(_POSTURE, "--sandbox", help="Confine agy's terminal commands.")]
Allow = Annotated[Texts, _option(_POSTURE, "--allow", metavar="RULE", help="Grant for this run: command(pytest).")]
AddDirs = Annotated[Texts, _option(_POSTURE, "--add-dir", metavar="DIR", help="Expose another directory.")]
Trust = Annotated[bool, _option(_POSTURE, "--trust-workspace", help="Let agy run the workspace's start-up hooks.")]
SkipPermissions = Annotated[
    bool, _option(_POSTURE, "--dangerously-skip-permissions", help="Auto-approve every tool, --sandbox or not.")
]

Verify = Annotated[Text, _option(_EVIDENCE, "--verify", metavar="CMD", help="A shell command that must pass after.")]
Scope = Annotated[Texts, _option(_EVIDENCE, "--scope", metavar="GLOB", help="Only such paths may change.")]
Isolate = Annotated[bool, _option(_EVIDENCE, "--isolate", help="Work in a private copy; `apply` brings it back.")]
Schema = Annotated[Text, _option(_EVIDENCE, "--json-schema", metavar="JSON|PATH", help="Demand structured output.")]

Timeout = Annotated[Text, _limit("--timeout", "agy's time for the task.", "2h")]
WrapperTimeout = Annotated[Text, _limit("--wrapper-timeout", "Our hard limit on agy.", "timeout + 30s")]
IdleTimeout = Annotated[Text, _limit("--idle-timeout", "Warn after this much silence.", "10m")]
IdleGrace = Annotated[Text, _limit("--idle-grace", "Stop after this much more, or `off`.", "5m")]
VerifyTimeout = Annotated[Text, _limit("--verify-timeout", "The time for --verify.", "10m")]

Model = Annotated[Text, _option(_AGY, "--model", metavar="ID", help="Passed on as typed.")]
Effort = Annotated[Text, _option(_AGY, "--effort", metavar="LEVEL", help="Passed on as typed.")]
Agent = Annotated[Text, _option(_AGY, "--agent", metavar="NAME", help="Passed on as typed.")]
AgyBinary = Annotated[Text, _option(_AGY, "--agy-binary", metavar="PATH", help="Or set CALL_AGY_BINARY.")]

Output = Annotated[Text, _option(_OUTPUT, "--output", "-o", metavar="PATH", help="Where the handoff goes.")]
RawOutput = Annotated[Text, _option(_OUTPUT, "--raw-output", metavar="PATH", help="A copy of agy's raw stream.")]
Force = Annotated[bool, _option(_OUTPUT, "--force", help="Replace those files if they exist.")]
Detach = Annotated[bool, _option(_OUTPUT, "--detach", help="Return once agy has started; then use `wait`.")]
DryRun = Annotated[bool, _option(_OUTPUT, "--dry-run", help="Show what would run, and start nothing.")]
Json = Annotated[bool, _option(_OUTPUT, "--json", help="Print JSON.")]
