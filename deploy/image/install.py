"""Install dgse's dependencies at the image's pinned versions, with or without dgse itself."""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

SOURCE = Path("/opt/dgse/source")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--dgse", action="store_true", help="install dgse too")
parser.add_argument("--extras", nargs="+", default=[])
arguments = parser.parse_args()

project = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]
extras = [line for name in arguments.extras for line in project["optional-dependencies"][name]]
pip = [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check"]
pip += ["--find-links=/wheels", f"--constraint={SOURCE / 'constraints.txt'}"]
wanted = [SOURCE] if arguments.dgse else project["dependencies"]
sys.exit(subprocess.call([*pip, *wanted, *extras]))
