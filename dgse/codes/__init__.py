"""Code matrices: one row per class, one column per member of an ensemble.

A 0 leaves the class out of that member's training. Classes that share any other symbol form one meta-class.
"""

from dgse.codes.classic import one_vs_all_code, one_vs_one_code, random_code
from dgse.codes.hierarchical import hierarchical_code
from dgse.codes.subsets import equidistant_code, exhaustive_code
from dgse.codes.validation import check_code, code_imbalance, shortest_valid_prefix

__all__ = [
    "check_code",
    "code_imbalance",
    "equidistant_code",
    "exhaustive_code",
    "hierarchical_code",
    "one_vs_all_code",
    "one_vs_one_code",
    "random_code",
    "shortest_valid_prefix",
]
