"""Really installing distributions, each time into a folder of their own and with no network."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from forks import Fork
from zoo import registry


def install(site, *projects):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--no-cache-dir", "--no-compile", "--target", site, *projects], check=True, timeout=300)
    return site


@contextmanager
def visible(site):
    """Let this process, and any that it starts, see what is installed in the folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep if os.environ.get("PYTHONPATH") else None)
        registry.plugins.cache_clear()
        try:
            yield
        finally:
            registry.plugins.cache_clear()


def run_tests(project):
    """What pytest prints for a project's own tests, which must pass."""
    with Fork(_pytest, project) as child:
        assert child.wait() == 0, child.said
        return child.said


def _pytest(project):
    os.chdir(project)
    sys.dont_write_bytecode = True
    sys.exit(pytest.main(["-q", "-p", "no:cacheprovider"]))
