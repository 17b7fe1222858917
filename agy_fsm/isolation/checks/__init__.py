"""Reading a `--verify` command before it runs in an isolated copy, to see whether it would test that copy."""
