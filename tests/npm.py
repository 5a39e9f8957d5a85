"""Peers that are written in JavaScript. npm puts them into the user's cache, and a test skips if it cannot."""

import json
import shutil
import subprocess

import platformdirs
import pytest


def package(name, version, install=True):
    """The folder of a package, which is downloaded if it is missing and the caller may `install`."""
    cache = platformdirs.user_cache_path("nmt-zoo") / f"{name.rpartition('/')[2]}-{version}"
    home, npm = cache / "node_modules" / name, shutil.which("npm")
    if not npm or not shutil.which("node"):
        pytest.skip("needs Node.js and npm")
    if not (home / "package.json").is_file():
        if not install:
            pytest.skip(f"needs {name}, which is not downloaded for this run")
        command = [npm, "install", "--ignore-scripts", "--no-audit", "--prefix", cache, f"{name}@{version}"]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip(f"needs {name}, which npm could not install")
    return home


def in_node(name, version, expression, value):
    """What an expression of JavaScript, which may `require` a package, makes of `input`."""
    script = f"const input = {json.dumps(value)}; console.log(JSON.stringify({expression}))"
    return json.loads(subprocess.check_output(["node", "-e", script], cwd=package(name, version)))
