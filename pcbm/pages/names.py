"""What a reader sees in place of a JSON key. Importing this loads no library."""

METRIC_NAMES = {"accuracy": "accuracy", "auroc": "AUROC", "map": "mean average precision"}


def metric_title(metric: str) -> str:
    name = METRIC_NAMES[metric]
    return name[0].upper() + name[1:]
