"""Code matrices: one row per class, one column per member of an ensemble.

A 0 leaves the class out of that member's training. Classes that share any other symbol form one meta-class.
"""

from typing import TYPE_CHECKING

from dgse.support.lazy import lazy_exports

if TYPE_CHECKING:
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

# A saved model decodes votes, and should not wait for the libraries that design codes.
__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(["one_vs_all_code", "one_vs_one_code", "random_code"], "classic")
    | dict.fromkeys(["equidistant_code", "exhaustive_code"], "subsets")
    | dict.fromkeys(["check_code", "code_imbalance", "shortest_valid_prefix"], "validation")
    | {"hierarchical_code": "hierarchical"},
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
