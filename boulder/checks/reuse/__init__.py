"""Not running a check twice for nothing."""
