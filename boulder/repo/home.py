"""The user's own folders, outside any repo."""

import os
from pathlib import Path
from typing import Literal


def config_dir() -> Path:
    """Return the folder of config.toml and the user's profiles."""
    return _folder("config")


def state_dir() -> Path:
    """Return the folder of the signing key, the review secret, spent approvals and file times."""
    return _folder("state")


def _folder(kind: Literal["config", "state"]) -> Path:
    if home := os.environ.get("BOULDER_HOME"):
        return Path(home).expanduser().absolute()
    import platformdirs

    find = platformdirs.user_config_path if kind == "config" else platformdirs.user_state_path
    return find("boulder")
