"""Replaces secrets, e-mail addresses and local paths in text that leaves the machine."""
