"""The command line. It parses, calls the API, and shows the reply."""

import gc
import sys


def main() -> None:
    # Importing is most of a short command's life, and makes many objects but no garbage.
    gc.disable()
    try:
        from . import app
    except KeyboardInterrupt:
        sys.exit(130)
    app.main()
