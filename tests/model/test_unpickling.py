import io
import pickle
import zipfile
from pathlib import Path

import pytest

from dgse import PAMSelector
from dgse.data import load_dataset
from dgse.ensembles.named import METHOD_NAMES
from dgse.model import fit_model
from dgse.model.unpickling import modules_defining, unpickle


def names_in(path):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("dgse"):
                names.add(name)
            return unpickle(b"\x80\x04c%b\n%b\n." % (module.encode(), name.encode()))

    Recorder(io.BytesIO(zipfile.ZipFile(path).read("steps.pickle"))).load()
    return names


def test_a_class_is_found_whichever_module_the_file_names():
    assert unpickle(b"cdgse.long.gone\nPAMSelector\n.") is PAMSelector


def test_stored_files_name_only_what_has_one_home():
    names = set().union(*map(names_in, Path(__file__).parent.glob("format_*/*.dgse")))
    assert len(names) >= 12
    assert {name: len(list(modules_defining(name))) for name in names} == dict.fromkeys(names, 1)


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_new_files_name_only_what_has_one_home(method, tmp_path):
    fit_model(load_dataset("iris"), method, k=3).save(tmp_path / "m.dgse")
    names = names_in(tmp_path / "m.dgse")
    assert {name: len(list(modules_defining(name))) for name in names} == dict.fromkeys(names, 1)
