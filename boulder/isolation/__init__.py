"""Keeping a command away from the user's files and servers: for trials and for adapters."""
