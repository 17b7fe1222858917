"""Further rows of `make bench`. Each module lists its own in `MEASURES`."""
