"""Build an environment with every dependency at its lowest stated version: `python .ci/lowest.py FOLDER`.

Each `>=` of pyproject.toml becomes `==`, so a bound that cannot be installed fails here. The benchmarks' are left out.
PyTorch stays at the version of constraints.txt, since other builds bring gigabytes of CUDA, so its bound is not tested.
"""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def pins() -> list[str]:
    """A constraint `name==version` for each lower bound. Of two for one package, the higher holds."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [each for name, extra in project["optional-dependencies"].items() if name != "bench" for each in extra]
    bounds = (re.match(r"([\w.-]+)(?:\[.*])?>=([\d.]+)", each) for each in [*project["dependencies"], *extras])
    rising = sorted(filter(None, bounds), key=lambda bound: [int(part) for part in bound[2].split(".")])
    versions = {bound[1]: bound[2] for bound in rising if bound[1] != "torch"}
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


def build(folder: Path) -> None:
    """Make the environment, or bring it up to date, with this checkout installed in it."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    (folder / "pins.txt").write_text("".join(f"{pin}\n" for pin in pins()), encoding="utf-8")
    constraints = ["--constraint", ROOT / "constraints.txt", "--constraint", folder / "pins.txt"]
    install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *constraints]
    sys.exit(subprocess.run([*install, "--editable", f"{ROOT}[test]"], check=False).returncode)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
