"""Project, user and legacy configuration, parsed from bytes."""
