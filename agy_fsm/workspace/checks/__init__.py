"""Reading a `--verify` command before it runs in a copy that has no view, to see whether it would test that copy."""
