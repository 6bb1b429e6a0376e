"""Every command, also offered as an invoke task. Each imports what it needs only when it runs."""

# Importing a module registers its commands, and `--help` lists them in this order.
from boulder.commands import verbs, verify, record  # noqa: F401, I001
from boulder.commands import onboarding, profile, handoff, evidence, learning, completion  # noqa: F401
from boulder.commands.command import COMMANDS

__all__ = ["COMMANDS"]
