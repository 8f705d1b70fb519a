"""The model file: a zip archive of a JSON description and the pickled steps."""

import json
import platform
import warnings
import zipfile
import zlib
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
from sklearn.exceptions import InconsistentVersionWarning

from dgse import __version__
from dgse.model.unpickling import unpickle
from dgse.support.files import replacing

FORMAT = 2
_DESCRIPTION, _STEPS = "model.json", "steps.pickle"
_KEYS = {"format", "versions", "method", "schema"}


def current_versions() -> dict[str, str]:
    """The versions of what a fitted model may depend on."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn")}
    return {"dgse": __version__, "python": platform.python_version(), **libraries}


def write_archive(
    path: str | PathLike[str], description: dict[str, Any], steps: list[tuple[str, Any]]
) -> None:
    """Write a model file in one step."""
    members = {
        _DESCRIPTION: json.dumps({"format": FORMAT, **description}, indent=2).encode(),
        # cloudpickle also stores classes that were defined in a notebook.
        _STEPS: cloudpickle.dumps(steps, protocol=4),
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def is_model_file(path: Path) -> bool:
    """Whether some release of dgse wrote this file. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {_DESCRIPTION, _STEPS} <= set(archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return False


def read_archive(path: str | PathLike[str]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """Read a model file. Its format number and checksums are verified before anything is unpickled."""
    path = Path(path).expanduser()
    with path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                description = json.loads(archive.read(_DESCRIPTION))
                is_newer = description["format"] > FORMAT
                pickled = b"" if is_newer else archive.read(_STEPS)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            LookupError,
            OSError,
            RuntimeError,
            TypeError,
            ValueError,
        ):
            raise ValueError(f"{path} is damaged, or is not a dgse model file.") from None
    if is_newer:
        raise ValueError(
            f"{path} has model format {description['format']}, which is newer than dgse {__version__} "
            f"reads (up to {FORMAT}). Upgrade dgse."
        )
    if absent := _KEYS - description.keys():
        raise ValueError(f"{path} is damaged: its description lacks {', '.join(sorted(absent))}.")
    return description, _unpickle(pickled, path, description["versions"])


def _unpickle(pickled: bytes, path: Path, versions: dict[str, str]) -> list[tuple[str, Any]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            steps = unpickle(pickled)
        except Exception as error:  # Unpickling runs the code of whichever classes were saved.
            saved = ", ".join(f"{name} {number}" for name, number in versions.items())
            raise ValueError(
                f"{path} cannot be loaded here ({type(error).__name__}: {error}). It was saved with {saved}. "
                "Install those versions, or fit the model again."
            ) from error
    # scikit-learn warns once for each member; say it once for the model.
    if any(warning.category is InconsistentVersionWarning for warning in caught):
        warnings.warn(
            f"{path} holds estimators of scikit-learn {versions['scikit-learn']}, which may predict "
            f"differently in version {version('scikit-learn')}. Fit the model again to be sure.",
            stacklevel=4,
        )
    return steps
