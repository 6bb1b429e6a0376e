"""The one exception that Boulder raises on purpose, and the exit codes."""

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_WAITING = 3
EXIT_INTERRUPTED = 130


class BoulderError(Exception):
    """A refusal or failure, shown as `ERROR <id>: <message>`. docs/commands.md lists the ids.

    The message names the file, line or field and what to do. It never repeats a secret.
    """

    def __init__(self, id: str, message: str) -> None:
        super().__init__(id, message)
        self.id = id
        self.message = message

    def __str__(self) -> str:
        return f"ERROR {self.id}: {self.message}"

    @property
    def exit_code(self) -> int:
        return EXIT_USAGE if self.id == "usage.invalid" else EXIT_FAILED


def wrong_usage(message: str) -> BoulderError:
    return BoulderError("usage.invalid", message)


def named(names: list[str], most: int = 10) -> str:
    """Return the first few names for a message, and how many more there are."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def did_you_mean(word: str, known: list[str]) -> str:
    """Return a sentence that offers the nearest known word, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word.lower()[:80], known, n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
