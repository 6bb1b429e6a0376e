"""Calling `boulder-hook` as a host does."""

import io
import json
import os
import sys
from contextlib import chdir
from unittest.mock import patch

from boulder.hooks import serve


def hook(repo, event, host="claude", **payload):
    """Its answer, or None. In this process, which is quicker, and where a fault is raised."""
    stdin = io.TextIOWrapper(io.BytesIO(json.dumps(payload_for(repo, **payload)).encode()))
    stdout = io.StringIO()
    with (
        chdir(repo.root),
        patch.multiple(sys, stdin=stdin, stdout=stdout),
        patch.dict(os.environ),
        patch("boulder.repo.git._filters_off", None),
    ):
        serve([host, event])
    return json.loads(stdout.getvalue() or "null")


def payload_for(repo, **payload):
    return {"session_id": "one", "cwd": str(repo.root), **payload}


def editing(path):
    return {"tool_name": "Write", "tool_input": {"file_path": str(path)}}


def running(script):
    return {"tool_name": "Bash", "tool_input": {"command": script}}


def denial(repo, path):
    """Why an edit is denied, or nothing."""
    answer = hook(repo, "tool", **editing(repo.root / path))
    return answer["hookSpecificOutput"]["permissionDecisionReason"] if answer else ""


def sent_back(repo, **payload):
    """Why a stop is refused, or nothing."""
    answer = hook(repo, "stop", **payload)
    return answer["reason"] if answer else ""
