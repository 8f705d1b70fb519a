"""A pretrained text encoder: how a model names it, where its files are found, and how it runs.

An embedding depends on nothing but the encoder's files and the text. So it is the same in every fold, and
whoever has computed it may supply it.
"""

import hashlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Self
from weakref import WeakSet

import numpy as np

from dgse.runtime.part import Part, require

# What is read of a text. Saved models and cached embeddings rely on both numbers.
MOST_CHARACTERS, MOST_TOKENS = 2000, 256
_TOKENS_A_BATCH = 1024
# A large network keeps its weights in a second file, such as model.onnx_data.
_TOKENIZER, _NETWORKS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")


@dataclass(frozen=True)
class TextEncoder(Part):
    """Identifies an encoder. Its weights are no part of a model file."""

    name: str  # on the Hugging Face hub, or a folder's absolute path
    revision: str | None  # the hub's commit; None for a folder
    sha256: str  # of the network and the tokenizer
    width: int

    @classmethod
    def open(cls, name: str | os.PathLike[str]) -> Self:
        """The encoder that a user asked for. One on the hub is downloaded, unless that was done before."""
        _check_installed()
        if (folder := Path(name).expanduser()).is_dir() and name != "":
            name, revision = str(folder.resolve()), None
        elif isinstance(name, str) and re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
            folder = _downloaded(name, None) or _download(name, None)
            revision = folder.name
        else:
            raise ValueError(
                f"The text encoder {str(name)!r} is neither a folder nor a name on the Hugging Face hub, "
                "such as Xenova/all-MiniLM-L6-v2."
            )
        if not (files := _files_in(folder)):
            raise ValueError(
                f"{name} is no text encoder that dgse can run: it needs {_TOKENIZER}, and "
                f"{' or '.join(_NETWORKS)}. Xenova/all-MiniLM-L6-v2 is one."
            )
        return cls(name, revision, _hash(files), _load(files).width)

    def at(self, name: str | os.PathLike[str]) -> Self:
        """This same encoder, where a user says that it is."""
        if name == self.name:
            self.fetch()
            self._files()
            return self
        found = self.open(name)
        self._require_same(found.sha256, found.name)
        return found

    def fetch(self) -> None:
        """Download this revision, if need be. Only for an encoder that the user asked for."""
        _check_installed()
        if self.revision is not None and not _downloaded(self.name, self.revision):
            _download(self.name, self.revision)

    def check(self, n_inputs: int) -> int:
        require(re.fullmatch("[0-9a-f]{64}", self.sha256), "its text encoder's hash is not one")
        require(self.width > 0, "its text encoder has no width")
        return self.width

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A vector of unit length for each text, and zeros for a blank one. It never downloads."""
        distinct, places = distinct_texts(texts)
        vectors = np.zeros((len(distinct) + 1, self.width), np.float32)
        unknown = dict(enumerate(map(key_of, distinct)))
        for known in Embeddings.alive(self):
            found = {place: known.places[key] for place, key in unknown.items() if key in known.places}
            vectors[list(found)] = known.vectors[list(found.values())]
            unknown = {place: key for place, key in unknown.items() if place not in found}
        if unknown:
            vectors[list(unknown)] = _load(self._files()).embed([distinct[place] for place in unknown])
        return vectors[places]

    def _require_same(self, sha256: str, name: str) -> None:
        if sha256 != self.sha256:
            raise ValueError(
                f"The text encoder {name} differs from the one that the model was trained with, {self.name}: "
                f"its hash is {sha256[:12]}, not {self.sha256[:12]}. Give a folder that holds the original "
                "with --text-encoder (text_encoder= in load_model), or fit the model again."
            )

    def _files(self) -> "_Files":
        _check_installed()
        folder = Path(self.name) if self.revision is None else _downloaded(self.name, self.revision)
        if not (files := folder and _files_in(folder)):
            remedy = "" if self.revision is None else f"{self.name} to download it, or "
            raise ValueError(
                f"The model needs the text encoder {self.name} (hash {self.sha256[:12]}), which is not on "
                f"this machine. Give --text-encoder (text_encoder= in load_model) with {remedy}a folder that "
                "holds it."
            )
        self._require_same(_hash(files), self.name)
        return files


class Embeddings:
    """The vectors of a table's texts. While this object lives in a process, `TextEncoder.embed` uses them.

    It travels with its table, so that the fitted steps and the model need not carry it.
    """

    _alive: ClassVar[WeakSet["Embeddings"]] = WeakSet()
    _lock = threading.Lock()

    def __init__(
        self, encoder: TextEncoder, keys: list[bytes], vectors: np.ndarray, cells: np.ndarray
    ) -> None:
        """`cells` has, by row and text column, the position among the `keys`, or -1 for a blank."""
        self.encoder, self.keys, self.vectors, self.cells = encoder, keys, vectors, cells
        with self._lock:
            self._alive.add(self)

    @classmethod
    def alive(cls, encoder: TextEncoder) -> list["Embeddings"]:
        with cls._lock:
            return [known for known in cls._alive if known.encoder.sha256 == encoder.sha256]

    @cached_property
    def places(self) -> dict[bytes, int]:
        return {key: place for place, key in enumerate(self.keys)}

    def take(self, rows: np.ndarray) -> "Embeddings":
        cells = self.cells[rows]
        used = np.unique(cells[cells >= 0])
        cells = np.where(cells < 0, -1, used.searchsorted(cells))
        return Embeddings(self.encoder, [self.keys[place] for place in used], self.vectors[used], cells)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Embeddings, (self.encoder, self.keys, self.vectors, self.cells)


def distinct_texts(texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The texts as an encoder reads them, each once; and each one's place among those, or -1 if blank."""
    read = {text: " ".join(text[:MOST_CHARACTERS].split()) for text in dict.fromkeys(texts)}
    places = {text: place for place, text in enumerate(dict.fromkeys(filter(None, read.values())))}
    # A tokenizer refuses half of a surrogate pair.
    distinct = [text.encode(errors="replace").decode() for text in places]
    return distinct, np.array([places.get(read[text], -1) for text in texts], dtype=np.intp)


def key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


# The tokenizer's path, the network's and any more, each with the time at which it last changed.
_Files = tuple[tuple[Path, int], ...]


class _Network:
    def __init__(self, tokenizer: Path, network: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        settings = Tokenizer.from_file(tokenizer)
        settings.padding, settings.truncation = None, Truncation(max_length=MOST_TOKENS)
        self._tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = {given.name for given in self._session.get_inputs()}
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        # A quantised network scales a batch as a whole, so that a text's vector would depend on the others.
        ids = np.array(self._tokenizer.encode("One short text to try it on.").ids)
        batch = np.array([ids, ids[::-1], np.roll(ids, 1)])
        alone = np.concatenate([self._run(row[None]) for row in batch])
        self._takes_batches, self.width = np.array_equal(self._run(batch), alone), alone.shape[1]

    def embed(self, texts: list[str]) -> np.ndarray:
        """Only texts of one length share a batch, since padding would change the last digits."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)
        for place, ids in enumerate(tokens):
            if ids:
                by_length[len(ids)].append(place)
        vectors = np.zeros((len(texts), self.width), np.float32)
        for length, places in by_length.items():
            size = _TOKENS_A_BATCH // length if self._takes_batches else 1
            for start in range(0, len(places), size):
                batch = places[start : start + size]
                vectors[batch] = self._run(np.array([tokens[place] for place in batch]))
        return vectors

    def _run(self, ids: np.ndarray) -> np.ndarray:
        ids = ids.astype(np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run([self._output], {name: feed[name] for name in self._inputs & set(feed)})
        pooled = states.mean(axis=1, dtype=np.float32) if states.ndim == 3 else states.astype(np.float32)
        return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)


_loading = threading.Lock()


def _load(files: _Files) -> _Network:
    with _loading:  # or each of a worker's threads would load its own
        return _network_of(files)


@lru_cache(maxsize=2)
def _network_of(files: _Files) -> _Network:
    (tokenizer, _), (network, _), *_ = files
    try:
        return _Network(tokenizer, network)
    except ImportError:
        raise
    except Exception as error:  # onnxruntime's errors have no narrower base.
        raise ValueError(f"{tokenizer.parent} cannot be run as a text encoder: {error}") from None


@lru_cache
def _hash(files: _Files) -> str:
    digests = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as stream:
            digests.update(hashlib.file_digest(stream, "sha256").digest())
    return digests.hexdigest()


def _files_in(folder: Path) -> _Files:
    """Empty if the folder holds no encoder."""
    network = next((name for name in _NETWORKS if (folder / name).is_file()), None)
    if network is None or not (folder / _TOKENIZER).is_file():
        return ()
    paths = [folder / _TOKENIZER, folder / network, *sorted(folder.glob(f"{network}?data*"))]
    return tuple((path, path.stat().st_ctime_ns) for path in paths)


def _downloaded(name: str, revision: str | None) -> Path | None:
    """The folder of a model that the hub's client holds already."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, _TOKENIZER, revision=revision)
    return Path(path).parent if isinstance(path, str) and _files_in(Path(path).parent) else None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    wanted = [_TOKENIZER, *(f"{network}*" for network in _NETWORKS)]
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:  # The kinds are those of whichever HTTP library the client uses.
        cause = " ".join(str(error).split())[:300]
        raise ValueError(
            f"The text encoder {name!r} is not a folder, and cannot be had from the Hugging Face hub: {cause}"
        ) from None


def _check_installed() -> None:
    if absent := [name for name in _PACKAGES if find_spec(name) is None]:
        raise ImportError(f"A text encoder needs {', '.join(absent)}. Install them: pip install 'dgse[text]'")
