"""What a cell keeps of each test row, as compressed bytes."""

import io
import zlib

import numpy as np

# A probability is kept as -log p in 16 bits, which is exact to 0.03% of itself down to 2e-16.
STEPS_PER_NAT = 1800
ZERO = 2**16 - 1
# With more classes than this, a row keeps half as many, each with its position: at most 300 bytes either way.
ALL_CLASSES_UP_TO = 100


def pack_array(values: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), values, allow_pickle=False)
    return zlib.compress(file.getvalue(), 1)


def unpack_array(blob: bytes) -> np.ndarray:
    return np.load(io.BytesIO(zlib.decompress(blob)), allow_pickle=False)


def pack_predictions(rows: np.ndarray, predicted: np.ndarray, truth: np.ndarray) -> bytes:
    return zlib.compress(np.stack([rows, predicted, truth]).astype("<i4").tobytes(), 1)


def unpack_predictions(blob: bytes) -> np.ndarray:
    return np.frombuffer(zlib.decompress(blob), "<i4").reshape(3, -1)


def pack_probabilities(
    probabilities: np.ndarray | None, classes: np.ndarray, truth: np.ndarray
) -> bytes | None:
    """`classes` gives each column's position among the dataset's classes."""
    if probabilities is None:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = np.fmin(np.rint(-np.log(probabilities, dtype=np.float64) * STEPS_PER_NAT), ZERO).clip(0)
    kept = classes[None]
    if len(classes) > ALL_CLASSES_UP_TO:
        # The true class is always kept, so that the log loss of any rows can be worked out again.
        ranks = np.where(classes == truth[:, None], -1, steps)
        columns = np.argpartition(ranks, ALL_CLASSES_UP_TO // 2, axis=1)[:, : ALL_CLASSES_UP_TO // 2]
        kept, steps = classes[columns], np.take_along_axis(steps, columns, axis=1)
    positions = np.r_[kept.shape, kept.ravel()].astype("<i4")
    return zlib.compress(positions.tobytes() + steps.astype("<u2").tobytes(), 1)


def unpack_probabilities(blob: bytes, n_classes: int) -> np.ndarray:
    content = zlib.decompress(blob)
    n_lists, width = np.frombuffer(content, "<i4", 2).tolist()
    kept = np.frombuffer(content, "<i4", n_lists * width, 8).reshape(n_lists, width)
    steps = np.frombuffer(content, "<u2", offset=8 + kept.nbytes).reshape(-1, width)
    values = np.where(steps == ZERO, 0, np.exp(steps / -STEPS_PER_NAT))
    probabilities = np.zeros((len(steps), n_classes))
    if n_classes > ALL_CLASSES_UP_TO and width == ALL_CLASSES_UP_TO // 2:
        # What is left may be mere rounding, and no class that was left out is likelier than one kept.
        left = (1 - values.sum(axis=1, keepdims=True)) / (n_classes - width)
        probabilities += left.clip(0, np.sort(values)[:, 1:2])
    np.put_along_axis(probabilities, np.broadcast_to(kept, steps.shape), values, axis=1)
    with np.errstate(invalid="ignore"):  # a learner that gave NaN gets it back
        return probabilities / probabilities.sum(axis=1, keepdims=True)
