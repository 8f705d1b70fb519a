"""Datasets by name: the papers', scikit-learn's bundled ones and OpenML's."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgse.data.audit.names import names_a_person
from dgse.data.findings import Finding
from dgse.data.read import read_table
from dgse.data.table import Table
from dgse.support.messages import option


class _PaperDataset(NamedTuple):
    shape: tuple[int, int, int]  # rows, features, classes
    openml_ids: tuple[int, ...] = ()


_PAPER_DATASETS = {
    "abalone": _PaperDataset((4177, 8, 3), (1557,)),
    "cleafs": _PaperDataset((4758, 64, 8)),
    "cmc": _PaperDataset((1473, 9, 3), (23,)),
    "derm": _PaperDataset((358, 34, 6), (35,)),
    "ecoli": _PaperDataset((336, 7, 8), (39,)),
    "glass": _PaperDataset((214, 9, 6), (41,)),
    "har": _PaperDataset((10299, 561, 6), (1478,)),
    "mfeat": _PaperDataset((2000, 649, 10), (12, 14, 16, 18, 40979, 22)),
    "mfeat-fou": _PaperDataset((2000, 76, 10), (14,)),
    "mfeat-pix": _PaperDataset((2000, 240, 10), (40979,)),
    "pendigits": _PaperDataset((10992, 16, 10), (32,)),
    "sat": _PaperDataset((6435, 36, 6), (294,)),
    "semeion": _PaperDataset((1593, 256, 10), (1501,)),
    "vowel": _PaperDataset((528, 10, 11), (307,)),
    "vowel-990": _PaperDataset((990, 10, 11), (307,)),
    "waveforms": _PaperDataset((5000, 40, 3), (60,)),
    "wine": _PaperDataset((178, 13, 3)),
    "yeast": _PaperDataset((1484, 8, 10), (181,)),
}
_BUNDLED = ("breast_cancer", "digits", "iris", "wine")
_OPENML_PREFIX = "openml:"
_VOWELS, _ROWS_OF_A_SPEAKER = 11, 66
_HAR_SUBJECTS = 30

CATALOG_NAMES = tuple(sorted({*_PAPER_DATASETS, *_BUNDLED}))


def is_catalog_name(name: str) -> bool:
    """Whether `name` is for `load_dataset`, as opposed to a file's path."""
    return name in CATALOG_NAMES or name.startswith(_OPENML_PREFIX)


def load_dataset(name: str, *, data_dir: str | os.PathLike[str] | None = None) -> Table:
    """Load a dataset by name.

    A file ``NAME.csv.gz`` or ``NAME.csv`` in the data folder comes first, then the copy bundled with
    scikit-learn, then a download from OpenML, which scikit-learn caches.

    Parameters
    ----------
    name : str
        One of the papers' datasets, such as "glass" or "har"; "iris", "wine", "digits" or
        "breast_cancer", which need no network; or "openml:ID".
    data_dir : str or path, default=None
        The data folder. By default, the one named by the environment variable ``DGSE_DATA_DIR``, if any.

    Returns
    -------
    table : Table
        The dataset, with its class labels as strings. The speakers of "vowel" and the subjects of "har"
        are its groups.

    Raises
    ------
    ValueError
        If the name is unknown.
    OSError
        If the data folder does not exist, or the dataset is neither there nor downloadable. It is a
        `ConnectionError` if the download may work later.

    Notes
    -----
    The papers' datasets, with their creators. A file in the data folder should already be prepared as stated.
    Training and test rows are joined, nominal codes are taken as numbers, and nothing is rescaled.

    - abalone (W. Nash, T. Sellers, S. Talbot, A. Cawthorn, W. Ford; donor S. Waugh): sex is M = 1, F = 2, I =
      3, and the classes are 1-8, 9-10 and more rings. The paper states neither choice.
    - cleafs: no public copy was found, so it loads only from a file of yours.
    - cmc (T.-S. Lim); derm (N. Ilter, H. A. Guvenir), without the 8 rows that lack an age.
    - ecoli and yeast (K. Nakai; donor P. Horton), and glass (B. German; donor V. Spiehler), without their
      ids.
    - har (D. Anguita, A. Ghio, L. Oneto, X. Parra, J. L. Reyes-Ortiz).
    - mfeat (R. P. W. Duin): the views fac, fou, kar, mor, pix and zer side by side; also mfeat-fou and
      mfeat-pix.
    - pendigits (E. Alpaydin, F. Alimoglu); sat (A. Srinivasan).
    - semeion (Tactile Srl; M. Buscema and S. Terzi of Semeion Research Center), with the digit in one column.
    - vowel (D. Deterding, M. Niranjan, T. Robinson): the first 528 rows, without sex; vowel-990 has all.
    - waveforms (L. Breiman, J. Friedman, R. Olshen, C. Stone); wine (M. Forina and others; donor S.
      Aeberhard).

    The others are breast_cancer (W. H. Wolberg, W. N. Street, O. L. Mangasarian), digits (E. Alpaydin) and
    iris (R. A. Fisher). The subjects of har and vowel are found from the publishers' row order, or else from
    a column ``subject`` or ``speaker``. "openml:ID" needs one default target that is not fractional.

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> iris = load_dataset("iris")
    >>> iris.X.shape, iris.y[0]
    ((150, 4), 'setosa')
    """
    if not is_catalog_name(name):
        raise ValueError(f"Unknown dataset {name!r}. Choose from {', '.join(CATALOG_NAMES)} or openml:ID.")
    folder = _data_folder(data_dir)
    if name.startswith(_OPENML_PREFIX):
        return _load_by_openml_id(name)

    files = [folder / f"{name}{suffix}" for suffix in (".csv.gz", ".csv")] if folder else []
    file = next((file for file in files if file.is_file()), None)
    if file:
        table = read_table(file)
    elif name in _BUNDLED:
        table = _load_bundled(name)
    else:
        table = _download(name, folder)
    if name in _PAPER_DATASETS:
        table = _compare_shape(table, _PAPER_DATASETS[name].shape, origin=file or f"OpenML's {name}")
    if name in ("vowel", "vowel-990"):
        return _with_subjects(table, "speakers", _speakers(table.y) if table.groups is None else table.groups)
    return _with_subjects(table, "subjects", _har_subjects(table.y)) if name == "har" else table


def _data_folder(data_dir: str | os.PathLike[str] | None) -> Path | None:
    given = data_dir or os.environ.get("DGSE_DATA_DIR")
    if not given:
        return None
    folder = Path(given).expanduser()
    described = f"The data folder {folder}" + ("" if data_dir else " (from DGSE_DATA_DIR)")
    if not folder.exists():
        raise FileNotFoundError(f"{described} does not exist.")
    if not folder.is_dir():
        raise NotADirectoryError(f"{described} is a file, not a folder.")
    return folder


def _load_bundled(name: str) -> Table:
    from sklearn import datasets

    bundled = getattr(datasets, f"load_{name}")(as_frame=True)
    # Wine's cultivars are 1 to 3 in the published file.
    labels = ["1", "2", "3"] if name == "wine" else [str(label) for label in bundled.target_names]
    return Table(name, bundled.data, np.array(labels, dtype=object)[bundled.target], target="class")


def _load_by_openml_id(name: str) -> Table:
    from dgse.data.openml import fetch_table

    data_id = name.removeprefix(_OPENML_PREFIX)
    if not data_id.isdecimal():
        raise ValueError(f"{name!r} is not an OpenML id. Give the dataset's number, as in openml:61.")
    try:
        return fetch_table(int(data_id), name)
    except OSError as error:
        advice = "download its ARFF file elsewhere and give the file's path."
        raise _not_downloaded(name, error, advice) from error


def _download(name: str, folder: Path | None) -> Table:
    from dgse.data.openml import fetch_paper_table

    how_to_supply = (
        f"put {name}.csv or {name}.csv.gz (a header row, the class last) in "
        f"{folder or 'a folder, and name it with --data-dir, data_dir= or DGSE_DATA_DIR'}."
    )
    data_ids = _PAPER_DATASETS[name].openml_ids
    if not data_ids:
        raise FileNotFoundError(f"{name} has no public copy. If you have the data, {how_to_supply}")
    try:
        return fetch_paper_table(data_ids, name)
    except OSError as error:
        raise _not_downloaded(name, error, how_to_supply) from error


def _not_downloaded(name: str, error: OSError, advice: str) -> OSError:
    """The error with advice. Its kind and number still tell whether the failure may pass."""
    kind = ConnectionError if isinstance(error, ConnectionError) else OSError
    advised = kind(f"Could not download {name} from OpenML ({error}). To work offline, {advice}")
    advised.errno = error.errno
    return advised


def _compare_shape(table: Table, expected: tuple[int, int, int], origin: str | Path) -> Table:
    found = (*table.X.shape, len(set(table.y)))
    if found == expected:
        return table
    shape = "{} rows, {} features and {} classes".format
    message = (
        f"{origin} has {shape(*found)}, but the published {table.name} has {shape(*expected)}, so results on "
        "the two are not comparable."
    )
    return table.updated(findings=(*table.findings, Finding("catalog", (), None, message)))


def _speakers(y: np.ndarray) -> np.ndarray | None:
    """In the publisher's order, each speaker in turn says the eleven vowels six times."""
    rows = np.arange(len(y))
    is_in_order = len(y) % _ROWS_OF_A_SPEAKER == 0 and (y == y[rows % _VOWELS]).all()
    return rows // _ROWS_OF_A_SPEAKER if is_in_order else None


def _har_subjects(y: np.ndarray) -> np.ndarray | None:
    """In the publisher's order, each subject in turn goes through the activities twice, from the same one."""
    is_first = y == y[0]
    rounds = np.cumsum(is_first & ~np.r_[False, is_first[:-1]])
    return (rounds - 1) // 2 if rounds[-1] == 2 * _HAR_SUBJECTS else None


def _with_subjects(table: Table, noun: str, groups: np.ndarray | None) -> Table:
    if groups is not None:
        message = (
            f"The rows come from {len(set(groups))} {noun}, so each one's rows stay in one fold. To undo "
            f"that, give {option('groups', False)}."
        )
    elif any(names_a_person(str(name)) for name in table.X.columns):
        return table  # The audit groups by that column.
    else:
        message = (
            f"This copy is not in the publisher's row order, so its {noun} cannot be told apart, and the "
            f"scores are those of known {noun}. To score new ones, supply a copy in that order, or with a "
            "column 'subject'."
        )
    finding = Finding("catalog", (), None if groups is None else "grouped", message)
    return table.updated(groups=groups, findings=(*table.findings, finding))
