"""The parts of `plan`: the plan's file, its proofs, the critic and saved workflows."""
