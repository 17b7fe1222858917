"""The command line. It parses and prints; each command imports its work only when it runs, to start quickly."""

from .app import main

__all__ = ["main"]
