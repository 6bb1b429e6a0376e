"""Signed statements, keys, trust and the gate's policy."""
