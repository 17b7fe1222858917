"""Cheats and honest fixes on small real projects. `make corpus` plays them all, and the test suite a share."""
