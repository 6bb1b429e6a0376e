"""The run, the five verbs, and the operations that join the layers below."""
