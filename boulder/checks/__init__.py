"""Checks: finding them, running them, judging what they did, and reusing their passes."""
