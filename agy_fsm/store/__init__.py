"""Where runs are kept: their folders, jobs, claims and isolated copies. See docs/receipts.md."""
