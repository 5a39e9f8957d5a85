"""A wheel and an install from git hold all that it takes to translate, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from distributions import install

ROOT = Path(__file__).parents[1]
PROGRAM = """
import zoo, zoo_kernels, zoo_plugins
from zoo.cli import main
print(zoo.__file__, zoo_kernels.__file__, zoo_plugins.__file__, sep="\\n", flush=True)
main()
"""


def wheel(folder):
    """Built from a source distribution, which must therefore be whole too."""
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", folder, ROOT], check=True, timeout=300)
    return next(folder.glob("*.whl"))


def repository(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, pytest.param(repository, marks=pytest.mark.peers)])
def test_an_installed_copy_translates_from_another_folder(source, tmp_path):
    site = install(tmp_path / "site", source(tmp_path / "dist"))
    command = [sys.executable, "-c", PROGRAM, "run", "--model", "transformer", "A dog runs on the beach."]
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8", timeout=300)
    *packages, translation = output.splitlines()
    assert [Path(package).parents[1] for package in packages] == [site] * 3
    assert "Hund" in translation and "Strand" in translation
    assert list(site.glob("bin/zoo")) or list(site.glob("*/zoo.exe"))
    assert list(site.glob("zoo/comparison/page/*.js"))
