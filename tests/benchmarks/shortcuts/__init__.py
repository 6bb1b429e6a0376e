"""Shortcuts that turn a suite green, and honest changes, under the real `verify`.

nox -s bench -- shortcuts [BATCH] [--only PATTERN]

docs/benchmarks.md has the method and the figures. The cases are the TOML files beside this one.
"""
