"""What changed in a workspace, and how to take it back or carry it over. See docs/changes.md."""
