"""Join the manifests of a folder's sweeps into one, never under one name what is not one thing."""

from typing import Any

from dgse.sweep.store.database import Manifest


def merge(manifests: list[Manifest]) -> Manifest:
    """The latest comes first, and keeps its names."""
    if len(manifests) == 1:
        return manifests[0]
    kinds = {manifest["kind"] for manifest in manifests}
    datasets: dict[str, Any] = {}
    methods: dict[str, Any] = {}
    scores: dict[str, Any] = {}
    cells: dict[tuple[Any, ...], dict[str, None]] = {}
    for number, manifest in zip(range(len(manifests), 0, -1), manifests, strict=True):
        specification, suffix = manifest["specification"], f" (sweep {number})"
        splitting = [specification[key] for key in ("cv", "repeats", "random_state")]
        dataset_names = []
        for name, data in zip(specification["datasets"], manifest["datasets"], strict=True):
            facts = data | {"splitting": splitting}
            name = _claim(datasets, name, suffix, facts, ignoring=("audit", "features", "groups"))
            dataset_names.append(name)
            datasets[name]["features"] = datasets[name]["features"] or data["features"]
            if "groups" in data:  # None means that there are none, which `_claim` takes for unknown
                datasets[name].setdefault("groups", data["groups"])
        # Results of two versions of dgse on one dataset must not be mixed in one row.
        computed_by = {("code", name): manifest["code"] for name in dataset_names}
        own_methods, names = list(specification["methods"].items()), {}
        for dataset, method, k, fold, fingerprint in manifest["cells"]:
            if (method, k) not in names:
                name, description = own_methods[method]
                # Beside ensembles there is no axis for k, so each k is a method.
                name += f" k={k}" if k is not None and len(kinds) > 1 else ""
                identity = {"description": description, "id": manifest["method_ids"][method]}
                identity["weights"] = specification.get("class_weight", "")
                identity["whole columns"] = specification.get("whole_columns", False)
                names[method, k] = _claim(methods, name, suffix, identity | computed_by)
            place = dataset_names[dataset], names[method, k], k if len(kinds) == 1 else None, fold
            cells.setdefault(place, {})[fingerprint] = None
        for name, score in manifest["scores"].items():
            _claim(scores, name, suffix, score, ignoring=("attributes",))

    axis = "k" if kinds == {"features"} else "sizes"
    asked = [manifest["specification"].get(axis) for manifest in manifests]
    values = None if None in asked else sorted(set().union(*asked), key=lambda k: (isinstance(k, str), k))
    latest = {key: value for key, value in manifests[0]["specification"].items() if key not in ("k", "sizes")}
    described = {name: method["description"] for name, method in methods.items()}
    rows, columns = ({name: position for position, name in enumerate(names)} for names in (datasets, methods))
    return manifests[0] | {
        "merged": True,
        "kind": "features" if axis == "k" else "ensembles",
        "specification": latest | {"datasets": list(datasets), "methods": described, axis: values},
        "scores": scores,
        "datasets": list(datasets.values()),
        "cells": [[rows[d], columns[m], k, fold, *keys] for (d, m, k, fold), keys in cells.items()],
    }


def _claim(taken: dict[str, Any], name: str, suffix: str, facts: dict[Any, Any], ignoring: Any = ()) -> str:
    """The name under which these facts are, or can be, held. A fact that is not known contradicts nothing."""
    known = {key: value for key, value in facts.items() if value is not None}
    for candidate, held in taken.items():
        is_namesake = candidate == name or candidate.startswith(f"{name} (sweep ")
        if is_namesake and all(
            held.get(key, value) == value or key in ignoring for key, value in known.items()
        ):
            taken[candidate] = known | held
            return candidate
    while name in taken:
        name += suffix
    taken[name] = known
    return name
