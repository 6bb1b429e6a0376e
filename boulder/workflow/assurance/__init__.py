"""What others rely on: trusted keys, signing in CI, the gate and the audit."""
