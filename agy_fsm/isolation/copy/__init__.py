"""The private copy of an isolated run: making it, furnishing it, and pointing things at it."""
