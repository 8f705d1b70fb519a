"""Code matrices, such as error-correcting output codes (ECOC): a row per class, a column per member.

A 0 leaves the class out of that member's training. Classes that share any other symbol form one meta-class.
"""

from typing import TYPE_CHECKING

from dgse.support.lazy import lazy_exports

if TYPE_CHECKING:
    from dgse.codes.classic import one_vs_all_code, one_vs_one_code, random_code, sparse_random_code
    from dgse.codes.decoding import LossDecoding
    from dgse.codes.hierarchical import decoc_code, hierarchical_code
    from dgse.codes.subsets import equidistant_code, exhaustive_code
    from dgse.codes.validation import check_code, code_imbalance, shortest_valid_prefix

__all__ = [
    "LossDecoding",
    "check_code",
    "code_imbalance",
    "decoc_code",
    "equidistant_code",
    "exhaustive_code",
    "hierarchical_code",
    "one_vs_all_code",
    "one_vs_one_code",
    "random_code",
    "shortest_valid_prefix",
    "sparse_random_code",
]

# A saved model decodes votes, and should not wait for the libraries that design codes.
__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(["one_vs_all_code", "one_vs_one_code", "random_code", "sparse_random_code"], "classic")
    | dict.fromkeys(["equidistant_code", "exhaustive_code"], "subsets")
    | dict.fromkeys(["check_code", "code_imbalance", "shortest_valid_prefix"], "validation")
    | dict.fromkeys(["decoc_code", "hierarchical_code"], "hierarchical")
    | {"LossDecoding": "decoding"},
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
