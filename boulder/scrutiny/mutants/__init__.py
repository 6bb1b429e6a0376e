"""Mutants in trials: which to try, a batch of them with its controls, and what their runs mean."""
