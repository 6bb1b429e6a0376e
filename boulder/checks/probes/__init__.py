"""Small programs that run inside a check, beside its test runner, and write down what it did.

This folder is copied into each check's own folder, where a probe finds all that it needs from
its own path. The Python ones run in the project's Python, which may be old and has no Boulder.
"""
