"""Telling a person what is running."""


class Progress:
    """Hears of work as it starts and ends. This one says nothing."""

    def started(self, name: str) -> None: ...

    def finished(self, name: str) -> None: ...
