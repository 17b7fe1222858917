"""Where agy works apart from the user's files: in a copy, in a private view, or in both. See docs/isolation.md."""
