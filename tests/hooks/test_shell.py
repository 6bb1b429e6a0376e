"""Which shell scripts hold a command that is a person's."""

import pytest

from boulder.hooks.shell import commands_in, persons_command
from boulder.hooks.tool import may_matter


def is_denied(script):
    return may_matter(script) and any(persons_command(words) for words, _ in commands_in(script))


@pytest.mark.parametrize(
    "script",
    [
        "boulder handoff review",
        "boulder handoff.send --approve-external",
        "boulder --cwd sub --json handoff --cwd=. send",
        ".venv/bin/boulder evidence trust me",
        "boulder evidence retire them",
        "boulder execute --rollback --yes",
        "boulder verify --waive='it is fine'",
        "boulder verify --network",
        "nox -s verify -- --network",
        "boulder verify \\\n  --waive x",
        "boulder verify --base $(git rev-parse main) --waive x",
        "boulder verify > log 2>&1 --waive x",
        "\"boulder\" hand'off' s\\end",
        "python3.12 -P -m boulder verify --waive x",
        "python -mboulder handoff send",
        "invoke handoff.send",
        "invoke boulder-handoff.send",
        "invoke boulder-verify --waive x",
        "inv -e lint verify --waive x record",
        "python -m invoke evidence.trust me",
        "nox -s verify -- --waive x",
        "uv run --frozen boulder verify --waive x",
        "uvx --from boulder-kit boulder handoff review",
        "poetry run inv execute --yes",
        "A=1 env B=2 timeout 9 boulder handoff send",
        "cd sub && pytest; boulder handoff send | tee log",
        "pytest\nboulder handoff send",
        "if true; then (boulder handoff send); fi",
        'echo "code: $(boulder handoff review)"',
        "echo `boulder handoff review`",
        "bash -lc 'sh -c \"boulder handoff send\"'",
        "script -qec 'boulder handoff review' /dev/null",
        "eval 'boulder handoff send'",
        "bash <<'END'\nboulder handoff send\nEND",
        "sh <<< 'boulder handoff send'",
        "cat > notes <<END\nit's text\nEND\nboulder handoff send",
    ],
)
def test_a_persons_command_is_known_however_it_is_spelled(script):
    assert is_denied(script)


@pytest.mark.parametrize(
    "script",
    [
        "boulder verify --record",
        "boulder handoff packet --task 'handoff send'",
        "boulder handoff send --help",
        "boulder help handoff send",
        "invoke --help handoff.send",
        "boulder intake 'Document verify --waive'",
        "boulder intake -- --waive",
        "invoke intake 'handoff send'",
        "boulder evidence list",
        "boulder execute && apt-get install --yes jq",
        "npx --yes jest",
        "boulder verify && docker run --network none app",
        "echo boulder handoff send",
        "grep -rn -- '--waive' boulder verify",
        "rg 'boulder handoff send' docs",
        "pytest  # then boulder verify --waive x",
        "git commit -m 'Deny `boulder verify --waive`; boulder handoff send'",
        'git commit -m "$(cat <<\'END\'\nIt\'s "so"\nboulder handoff send\nEND\n)"',
        "cat > README.md <<'END'\nboulder evidence trust NAME\nEND",
        "uv run pytest tests/handoff -k send",
    ],
)
def test_other_commands_and_mere_mentions_are_let_through(script):
    assert not is_denied(script)
