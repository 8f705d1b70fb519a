"""Methods that differ only in their decoding have the same members, which are trained once."""

from collections import defaultdict
from dataclasses import replace

from dgse.ensembles.base import decides_by_tally, learner_of, splits_into_members
from dgse.ensembles.learner import seeded
from dgse.ensembles.subclass import SubclassEnsembleClassifier
from dgse.learners.copies import fresh_copy
from dgse.learners.pipelines import last_step
from dgse.support.fingerprints import fingerprint
from dgse.sweep.spec.methods import Method
from dgse.sweep.spec.sweep import Cell, Sweep


def share_members(sweep: Sweep, cells: list[Cell]) -> list[Cell]:
    """The cells that must be trained, each with its `twins` among the others."""
    members = [_members_id(method) or position for position, method in enumerate(sweep.methods)]
    if len(set(members)) == len(members):
        return cells
    forms = [
        [m.form(data.table, selects=sweep.ks is not None) for m in sweep.methods] for data in sweep.datasets
    ]
    alike = defaultdict(list)
    for cell in cells:
        alike[cell.dataset, cell.fold, cell.k, members[cell.method], forms[cell.dataset][cell.method]].append(
            cell
        )
    return [replace(first, twins=tuple(others)) for first, *others in alike.values()]


def _members_id(method: Method) -> str | None:
    """None for any other ensemble than a code's: a user's own may choose its members by its decoding."""
    ensemble = last_step(method.classifier)
    if not isinstance(ensemble, SubclassEnsembleClassifier) or "decoding" not in ensemble.get_params():
        return None
    if not (splits_into_members(ensemble) and decides_by_tally(ensemble)):
        return None
    classifier = fresh_copy(method.classifier)
    # The ensemble seeds its members, and a learner that is not given is the default one.
    last_step(classifier).set_params(decoding=None, estimator=seeded(learner_of(ensemble), 0))
    return fingerprint(classifier, method.selector, method.class_weight, method.auto_scoring, method.seed)
