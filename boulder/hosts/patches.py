"""The files that a patch in Codex's format names. Its edit tool has no other word on them."""

import re

_HEADER = re.compile(r"\*\*\* (?:(Add File|Update File|Delete File|Move to): (.+)|End .+)")


def patched_files(patch: str) -> list[str]:
    """Codex takes an indented header too, but in an update, where a space starts a context line."""
    paths, is_in_update = [], False
    for line in patch.split("\n"):
        is_context = is_in_update and line.startswith(" ")
        if not is_context and (header := _HEADER.match(line.strip())):
            is_in_update = header[1] in ("Update File", "Move to")
            if header[2]:
                paths.append(header[2].strip())
    return paths
