"""The parameters that several commands share."""

from typing import Annotated

from typer import Argument, Option

RUN_HELP = "A run id, a unique prefix of one, or a receipt's path."

Run = Annotated[str, Argument(metavar="RUN", help=RUN_HELP)]
OptionalRun = Annotated[str | None, Argument(metavar="RUN", help=RUN_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON.", rich_help_panel="Output")]
