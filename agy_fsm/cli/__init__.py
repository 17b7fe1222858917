"""The command line. It parses and prints; each command imports its work only when it runs, to start quickly."""

import sys


def main() -> None:
    try:
        from . import app
    except KeyboardInterrupt:  # Importing is most of a short command's life.
        sys.exit(130)
    app.main()
