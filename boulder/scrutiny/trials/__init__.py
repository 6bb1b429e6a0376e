"""Trials: runs of a check on a variant of the change, which change nothing that outlives them."""

from boulder.scrutiny.trials.running import Limits, Trial, Trials, open_trials
from boulder.scrutiny.trials.variants import Variant

__all__ = ["Limits", "Trial", "Trials", "Variant", "open_trials"]
