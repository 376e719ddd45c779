"""How names are shown to a reader. Importing this loads no library."""

import re

METRIC_NAMES = {"accuracy": "accuracy", "auroc": "AUROC", "map": "mean average precision"}

# The right-to-left scripts, and the marks that force that direction.
_LETTERS = r"[\u0590-\u08ff\u200f\u202b\u202e\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]+"
RIGHT_TO_LEFT = rf"{_LETTERS}(?:[ _\u200c\u200d-]+{_LETTERS})*"


def metric_title(metric: str) -> str:
    name = METRIC_NAMES[metric]
    return name[0].upper() + name[1:]


def isolated(sentence: str) -> str:
    """A sentence for a terminal, in which a right-to-left name does not pull the figures after it to its own side."""
    return re.sub(RIGHT_TO_LEFT, "\u2067\\g<0>\u2069", sentence)
