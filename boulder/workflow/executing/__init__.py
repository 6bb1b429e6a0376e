"""The parts of `execute`: applying a reply, and running an ops runbook."""
