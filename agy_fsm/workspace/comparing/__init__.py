"""A snapshot before a run, and what differs from it afterwards: files, ignored files and git's own state."""
