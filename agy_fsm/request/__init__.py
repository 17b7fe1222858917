"""What a host asks for, checked before anything starts."""
