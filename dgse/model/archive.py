"""The model file: a zip archive of JSON and arrays, with a pickle only for classes that have no part."""

import json
import pickle
import platform
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dgse import __version__
from dgse.data.schema import Schema
from dgse.model.drift import check_profile
from dgse.runtime.arrays import require_array
from dgse.runtime.chain import FittedPipeline
from dgse.runtime.decisions import Calibration
from dgse.runtime.embedding import TextEncoder
from dgse.runtime.encoding import (
    BlankEncoding,
    CategoryEncoding,
    DateEncoding,
    Encoding,
    NumberEncoding,
    TextEncoding,
)
from dgse.runtime.part import require
from dgse.runtime.storage import DTYPES, NotDataError, construct, flatten, rebuild
from dgse.support.files import replacing
from dgse.support.messages import listed

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

FORMAT = 3
# Unpacked. A small archive can unpack to a thousand times its size, so this is checked first.
MOST_BYTES, MOST_JSON_BYTES = 2**34, 2**29
_DESCRIPTION, _PARTS, _STEPS = "model.json", "parts.json", "steps.pickle"


@dataclass(frozen=True)
class ModelContents:
    """All that a file holds but for pickled steps, in which case `fitted` is None."""

    schema: Schema
    method: str
    versions: dict[str, str]
    classes: list[str]
    fitted: FittedPipeline | None = None
    profile: dict[str, Any] | None = None
    calibration: Calibration | None = None
    costs: np.ndarray | None = None

    def check(self) -> None:
        n_classes, features = len(self.classes), set(self.schema.features)
        require(len(features) == len(self.schema.features) > 0, "its columns are absent or repeat")
        require(features >= {*self.schema.categorical, *self.schema.dates}, "its columns disagree")
        require(all(len(bounds) == 3 for bounds in self.schema.bounds.values()), "a column lacks a bound")
        if self.profile is not None:
            check_profile(self.profile, self.schema.needed)
        if self.calibration is not None:
            self.calibration.check(n_classes)
        if self.costs is not None:
            require_array(self.costs, "the table of costs", (n_classes, n_classes))
        if self.fitted is not None:
            self.fitted.check(len(self.schema.features))
            require(self.fitted.encoding.names == self.schema.features, "its encoder has other columns")
            # Models from older files lack these shares, and typed some columns otherwise.
            if self.schema.missing_shares:
                self._check_kinds(self.fitted.encoding)
            require(list(map(str, self.fitted.classes)) == self.classes, "its classifier has other classes")

    def _check_kinds(self, encoding: Encoding) -> None:
        kinds: dict[str, type] = dict.fromkeys(self.schema.categorical, CategoryEncoding)
        kinds |= dict.fromkeys(self.schema.dates, DateEncoding) | dict.fromkeys(
            self.schema.text, TextEncoding
        )
        for name, column in zip(encoding.names, encoding.columns, strict=True):
            agrees = isinstance(column, (kinds.get(name, NumberEncoding), BlankEncoding))
            require(agrees, f"its encoder takes {name!r} for another kind of column")


_DESCRIBED = ("versions", "method", "classes")
_IN_PARTS = tuple(field.name for field in fields(ModelContents) if field.name not in ("schema", *_DESCRIBED))


def current_versions() -> dict[str, str]:
    """The versions of what a fitted model may depend on."""
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn")}
    return {"dgse": __version__, "python": platform.python_version(), **libraries}


def is_model_file(path: Path) -> bool:
    """Whether some release of dgse wrote this file."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return False
    return _DESCRIPTION in names and bool(names & {_PARTS, _STEPS})


def write_archive(
    path: Path, contents: ModelContents, text_encoder: TextEncoder | None, pipeline: "Callable[[], Pipeline]"
) -> None:
    """Write a model file in one step. `pipeline` is asked for only if it must be pickled."""
    description = {"format": FORMAT, **{name: getattr(contents, name) for name in _DESCRIBED}}
    if text_encoder is not None:  # for whoever deploys the model; dgse reads it from the steps
        description["text_encoder"] = asdict(text_encoder)
    members = {_DESCRIPTION: json.dumps(description | {"schema": asdict(contents.schema)}, indent=2).encode()}
    parts = {name: getattr(contents, name) for name in _IN_PARTS}
    try:
        content, arrays = flatten(parts)
    except NotDataError:
        content, arrays = flatten(parts := parts | {"fitted": None})
    members[_PARTS] = json.dumps(content, separators=(",", ":"), allow_nan=False).encode()
    if parts["fitted"] is None:
        import cloudpickle  # It also stores classes that were defined in a notebook.

        members[_STEPS] = cloudpickle.dumps(pipeline().steps, protocol=4)
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, member in members.items():
            archive.writestr(name, member)
        for dtype, array in arrays.items():
            archive.compression = zipfile.ZIP_DEFLATED if _packs_well(array) else zipfile.ZIP_STORED
            with archive.open(f"{dtype}.npy", "w", force_zip64=array.nbytes > 2**30) as stream:
                np.lib.format.write_array(stream, array, allow_pickle=False)


def _packs_well(array: np.ndarray) -> bool:
    """Weights hardly shrink, and unpacking them would be most of the time that a model takes to load."""
    sample = array[:: 1 + len(array) // 4096].tobytes()
    return 1.5 * len(zlib.compress(sample, 1)) < len(sample)


def read_archive(path: Path, *, trust: bool) -> "tuple[ModelContents, Pipeline | None]":
    """Read and check a model file. The pipeline is None unless it had to be unpickled as it was."""
    with path.open("rb") as stream, _blaming(path), zipfile.ZipFile(stream) as archive:
        _check_sizes(archive)
        description = json.loads(archive.read(_DESCRIPTION))
        number = description["format"]
        require(type(number) is int and number > 0, "its format is not a number")
        if number <= FORMAT:
            parts = _read_parts(archive) if number == FORMAT else {"profile": description.get("profile")}
            pickled = None if parts.get("fitted") else archive.read(_STEPS)
    if number > FORMAT:
        raise ValueError(
            f"{path} has model format {number}, which is newer than dgse {__version__} reads (up to "
            f"{FORMAT}). Upgrade dgse."
        )
    with _blaming(path):
        if number < FORMAT:
            description["schema"].pop("rules", None)
        parts |= {name: description[name] for name in _DESCRIBED}
        parts["schema"] = construct(Schema, description["schema"])
    pipeline = None
    needs: list[str] = []
    if pickled is not None and number < FORMAT:
        from dgse.model.migrations.unpickling import migrate

        with _blaming(path):
            parts["fitted"], needs = migrate(pickled, number)
    with _blaming(path):
        contents: ModelContents = construct(ModelContents, parts)
        contents.check()
    if pickled is not None and contents.fitted is None:
        pipeline = _unpickle(pickled, path, number, contents.versions, needs, trust=trust)
    return contents, pipeline


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # zipfile, zlib, json, pickle and NumPy each have their own kinds.
        cause = f"something is missing: {error.args[0]}" if isinstance(error, KeyError) else str(error)
        cause = (cause or type(error).__name__)[:200].rstrip(".")
        raise ValueError(f"{path} is damaged, or is not a dgse model file ({cause}).") from None


def _check_sizes(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    texts = sum(member.file_size for member in members if member.filename.endswith(".json"))
    require(texts <= MOST_JSON_BYTES, f"its JSON unpacks to more than {MOST_JSON_BYTES >> 20} MiB")
    total = sum(member.file_size for member in members)
    require(total <= MOST_BYTES, f"it unpacks to more than {MOST_BYTES >> 30} GiB")


def _read_parts(archive: zipfile.ZipFile) -> dict[str, Any]:
    arrays = {}
    for dtype in DTYPES:
        if f"{dtype}.npy" in archive.namelist():
            with archive.open(f"{dtype}.npy") as stream:
                arrays[dtype] = np.lib.format.read_array(stream, allow_pickle=False)
                require(not stream.read(1), f"its {dtype} array is longer than it says")
    parts = rebuild(json.loads(archive.read(_PARTS)), arrays)
    return {name: parts[name] for name in _IN_PARTS}


def _unpickle(
    pickled: bytes, path: Path, number: int, versions: dict[str, str], needs: list[str], *, trust: bool
) -> "Pipeline":
    from sklearn.exceptions import InconsistentVersionWarning
    from sklearn.pipeline import Pipeline

    from dgse.model.migrations.unpickling import foreign_names, unpickle_trusted

    if not trust:
        raise ValueError(
            f"{path} holds pickled objects ({listed(needs or foreign_names(pickled), 12)}), and loading "
            "those can run any code. If you trust the file as you would a program, give --trust (trust=True "
            "in Python)."
        )
    load = pickle.loads if number == FORMAT else partial(unpickle_trusted, format_number=number)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            pipeline = Pipeline(load(pickled))
        except Exception as error:  # Unpickling runs the code of whichever classes were saved.
            saved = ", ".join(f"{name} {version}" for name, version in versions.items())
            remedy = "Install those versions, or fit the model again."
            if isinstance(error, ModuleNotFoundError):
                remedy = "Install that module's package, or put its file on PYTHONPATH."
            raise ValueError(
                f"{path} cannot be loaded here ({type(error).__name__}: {error}). It was saved with {saved}. "
                + remedy
            ) from error
    # scikit-learn warns once for each member; say it once for the model.
    if any(warning.category is InconsistentVersionWarning for warning in caught):
        warnings.warn(
            f"{path} holds estimators of scikit-learn {versions['scikit-learn']}, which may predict "
            f"differently in version {current_versions()['scikit-learn']}. Fit the model again to be sure.",
            stacklevel=4,
        )
    return pipeline
