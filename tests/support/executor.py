"""A repo whose profile has a local executor, and a shell script that plays it."""

import json

PROFILE = """extends = "programming-default"
[lanes.execute]
adapter = "local-agent"
mode = "local-only"
"""
BROKEN = "def add(a, b):\n    return a - b\n"
FIX = "sed -i 's/a - b/a + b/' calc.py"


class Executor:
    """`plays(FIRST, SECOND)` gives a script for each round, and the last one repeats."""

    def __init__(self, repo, user_config):
        self.repo, self._user_config = repo, user_config
        repo.write(".boulder/profiles/local.toml", PROFILE)
        repo.write(".boulder/current-profile", "local\n")

    def plan(self, *allow, task="Make add add"):
        self.repo.commit()
        self.repo.git("switch", "-qc", "work")
        scope = [word for glob in allow for word in ("--allow", glob)]
        self.repo.boulder("plan", "--task", task, "--accept", "It adds", *scope).ok()

    def plays(self, *scripts, **settings):
        rounds = [f'*"round {n} of"*) {script}\n;;' for n, script in enumerate(scripts[:-1], 1)]
        script = f"case $(cat) in {' '.join(rounds)} *) {scripts[-1]}\n;; esac"
        self.define(command=["sh", "-c", script], **settings)

    def define(self, **settings):
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        self._user_config("\n".join(["[adapters.local-agent]", "workspace = true", *lines]))

    def kept(self, name):
        """`1.brief` or `2.log`, say."""
        [file] = self.repo.root.glob(f".boulder/runs/*/rounds/{name}")
        return file.read_text()

    def work_tree(self):
        """Every file but for Boulder's local state: those of git too."""
        local = (".boulder/runs/", "evidence/results/")
        return {
            path: data for path, data in self.repo.files().items() if not path.startswith(local)
        }


def outcomes(document):
    return [each["outcome"] for each in document["rounds"]]
