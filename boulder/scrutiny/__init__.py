"""Is the green honest? Each side of a change is tried against the other.

docs/scrutiny.md says what is asked, and why. The parsers and the trials are slow to import, so
they are loaded only once there is a change to question.
"""
