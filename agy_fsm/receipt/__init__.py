"""The append-only record of a run: its format, its writer and reader, and the audit."""
