"""Workflow profiles and the one resolver."""
