from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import SubclassAutoClassifier


@parametrize_with_checks(
    [SubclassAutoClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "copies of a row are dealt into different parts"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
