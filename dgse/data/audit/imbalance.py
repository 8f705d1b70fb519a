"""Classes so unequal that accuracy hides the small ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dgse.support.messages import listed, option

_LEAST_RATIO = 10
_LEAST_SHARE = 0.8


def describe_imbalance(labels: np.ndarray, target: str | None) -> Iterator[str]:
    targets, classes = pd.factorize(labels)
    counts = np.bincount(targets)
    largest, smallest = counts.argmax(), counts.argmin()
    share = counts[largest] / len(labels)
    if counts[largest] >= _LEAST_RATIO * counts[smallest] or share >= _LEAST_SHARE:
        yield (
            f"The classes{'' if target is None else f' of {target!r}'} are lopsided: "
            f"{listed([classes[largest]])} has {counts[largest]:,} rows ({share:.0%}) and "
            f"{listed([classes[smallest]])} has {counts[smallest]:,}, so accuracy says little about the "
            f"small ones. If they matter, judge by {option('metric', 'balanced_accuracy')}, and give a sweep "
            f"or a fit {option('class_weight', 'balanced')}."
        )
