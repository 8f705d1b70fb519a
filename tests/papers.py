import numpy as np

# Table I of the Generic Subclass Ensemble paper.
TABLE_ONE = np.array(
    [
        [1, 0, 1, 0, 0, 1, 0, 0, 1, 0],
        [1, 0, 0, 1, 0, 2, 1, 2, 1, 0],
        [0, 1, 2, 0, 0, 3, 0, 1, 2, 1],
        [2, 2, 3, 0, 1, 0, 2, 0, 1, 1],
        [0, 3, 4, 2, 2, 0, 0, 1, 4, 0],
        [0, 3, 2, 0, 1, 0, 2, 1, 5, 2],
    ]
)
