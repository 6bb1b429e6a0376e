"""The rules that turn trials into concerns, a file for each."""
