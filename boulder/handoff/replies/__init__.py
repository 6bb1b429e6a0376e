"""Readers of untrusted model replies. They do no I/O."""
