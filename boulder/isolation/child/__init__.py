"""What runs between Boulder and an isolated command, on Linux.

These modules run in a Python of their own before each such command. They import only the standard
library and each other, and little of that.
"""
