"""How much of each untrusted input Boulder reads."""

from typing import NamedTuple

from boulder.errors import BoulderError

KIB = 1024
MIB = 1024 * KIB
MAX_DEPTH = 64


class Limit(NamedTuple):
    what: str
    size: int

    def exceeded(self, source: str) -> BoulderError:
        size = f"{self.size // MIB} MiB" if self.size >= MIB else f"{self.size // KIB} KiB"
        message = f"{source} is over the limit of {size} for {self.what}. Make it smaller."
        return BoulderError("input.too_large", message)

    def check(self, data: bytes, source: str) -> bytes:
        if len(data) > self.size:
            raise self.exceeded(source)
        return data


CONFIG = Limit("a config, profile or plan", MIB)
TASK = Limit("task text", 256 * KIB)
PACKET = Limit("a packet", MIB)
REPLY = Limit("a reply", 8 * MIB)
RECORD = Limit("a record", 8 * MIB)
LOCAL_STATE = Limit("a working file", 1024 * MIB)


def too_deep(source: str) -> BoulderError:
    message = f"{source} is nested past the limit of {MAX_DEPTH} levels. Flatten it."
    return BoulderError("input.too_large", message)
