"""Undo and apply: writing a user's files so that no interruption loses a byte."""
