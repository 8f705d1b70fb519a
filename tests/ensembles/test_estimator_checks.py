from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import (
    AdaBoostM1Classifier,
    BaggingEnsembleClassifier,
    RandomSubspaceClassifier,
    SubclassEnsembleClassifier,
)

NOT_BIT_FOR_BIT = (
    "Resampling and float32 optimisation make a weight only statistically equal to repeated rows."
)


@parametrize_with_checks(
    [
        SubclassEnsembleClassifier(),
        SubclassEnsembleClassifier(
            # A fully grown tree ignores class weights. The checks set this on a bare tree only.
            DecisionTreeClassifier(min_weight_fraction_leaf=0.01),
            coding="mutual_information",
            decoding="likelihood",
        ),
        BaggingEnsembleClassifier(n_estimators=3),
        RandomSubspaceClassifier(n_estimators=10),
        AdaBoostM1Classifier(n_estimators=3),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": NOT_BIT_FOR_BIT,
        "check_sample_weight_equivalence_on_sparse_data": NOT_BIT_FOR_BIT,
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
