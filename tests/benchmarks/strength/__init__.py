"""Test strength on real commits. docs/benchmarks.md has the method and the figures."""
