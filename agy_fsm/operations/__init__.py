"""What the commands other than a foreground run do."""
