"""What the audit's rules need to know from git, fetched for many commits at a time."""

import os
from collections.abc import Iterator, Mapping, Sequence

from boulder.config.policy import Policy
from boulder.config.project import CONFIG_FILES, Config, config_at
from boulder.errors import BoulderError
from boulder.evidence.inputs import covering_passes
from boulder.evidence.records import Record
from boulder.gate.commits import Commit
from boulder.gate.submission import required_of
from boulder.repo.fingerprints import Fingerprint, fingerprints
from boulder.repo.git import Git
from boulder.repo.history import tree_at


class GitLookup:
    def __init__(self, git: Git, history: Sequence[Commit], records: Sequence[Record]) -> None:
        self._git = git
        self._ids = [commit.id for commit in history]
        self._fingerprints: dict[range, Fingerprint | None] = {}
        self._configs: dict[int, Config] = {}
        self._config_changes: set[str] | None = None
        entries = [entry for r in records if r.result for entry in r.result.configuration]
        self._has_inputs = any(entry.annotations.inputs for entry in entries)

    def fingerprints(self, stretches: Sequence[range]) -> list[Fingerprint | None]:
        new = [each for each in dict.fromkeys(stretches) if each not in self._fingerprints]
        pairs = [(self._ids[each.start - 1], self._ids[each[-1]]) for each in new]
        self._fingerprints.update(zip(new, fingerprints(self._git, pairs), strict=True))
        return [self._fingerprints[each] for each in stretches]

    def touched(self, commits: Sequence[int]) -> Iterator[set[str]]:
        if not commits:
            return
        # A commit alone on its line is held against no parent, if it is the first.
        lines = (" ".join(reversed(self._ids[max(i - 1, 0) : i + 1])) + "\n" for i in commits)
        options = ("-r", "-z", "--root", "--always", "--raw", "--no-renames", "--stdin")
        output = self._git.run("diff-tree", *options, stdin="".join(lines).encode())
        touched: list[set[str]] = []
        fields = iter(os.fsdecode(output).split("\0")[:-1])
        for text in fields:
            if text.startswith(":"):
                touched[-1].add(next(fields))
            else:
                touched.append(set())
        yield from touched

    def stand_ins(
        self, commit: int, records: Sequence[Record]
    ) -> tuple[Mapping[str, str], Mapping[str, Record]]:
        if not self._has_inputs:
            return {}, {}
        # As in the gate, a commit cannot excuse itself by dropping a check or narrowing one.
        policy = Policy(self._config(max(commit - 1, 0)), self._config(commit))
        required = required_of(policy.base.checks) | required_of(policy.change.checks)
        checks = policy.held(policy.change.checks)
        if all(check.inputs is None for check in checks.values()):
            return {}, {}
        tree = tree_at(self._git, self._ids[commit])
        definitions = {name: check.digest for name, check in required.items()}
        return definitions, covering_passes(checks, records, tree)

    def _config(self, commit: int) -> Config:
        """Read once for each commit that changed it."""
        if self._config_changes is None:
            listing = ("rev-list", "--first-parent", self._ids[-1], "--", *CONFIG_FILES)
            self._config_changes = set(self._git.run(*listing).decode().split())
        while commit and self._ids[commit] not in self._config_changes:
            commit -= 1
        if commit not in self._configs:
            self._configs[commit] = self._read_config(self._ids[commit])
        return self._configs[commit]

    def _read_config(self, commit: str) -> Config:
        try:
            return config_at(self._git, commit, commit[:12])
        except BoulderError as error:
            if error.id != "config.invalid":
                raise
            return Config()  # no pass can stand in for a config that was broken then
