"""The parts of `verify`: what must pass, the result, and the baseline."""
