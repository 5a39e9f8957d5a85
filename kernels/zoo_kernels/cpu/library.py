"""The kernels' machine code: compiled when that pays, kept in the user's cache, and loaded without Numba."""

import ctypes
import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from zoo_kernels.cpu.processor import InstructionSet, instruction_set

log = logging.getLogger("zoo.kernels")

PATIENCE = 4.0
"""The seconds of uncompiled work, done or foreseen, at which a process compiles."""

_SOURCES = ("building.py", "encoding.py", "processor.py", "tiles.py", "loops/*.py")
_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)  # ctypes lets go of the GIL during a call.
_DIGEST = 32


class Library:
    """Object code in memory, ready to run."""

    def __init__(self, code: bytes) -> None:
        import llvmlite.binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        # glibc keeps freed blocks up to the size of the largest so far, under 32 MiB. A batch then gets the memory of
        # the last one, where a new page from the system would cost more to touch than a step's work on it.
        np.empty(31 << 20, np.uint8)
        self.address = cache(self._engine.get_function_address)
        self.function = cache(lambda name: _KERNEL(self.address(f"zoo_{name}")))

    def run(self, kernel: str, words: np.ndarray) -> int:
        """Call a kernel with these int64 words, and return its result."""
        return self.function(kernel)(words.ctypes.data)

    def tiles(self, instructions: InstructionSet, precision: str) -> np.ndarray:
        """What a product is told of its tiles: their columns, their most rows, and the address of each height's."""
        tallest = instructions.rows(precision)
        addresses = [self.address(f"tile_{precision}_{rows + 1}") for rows in range(tallest)]
        return np.array([instructions.columns, tallest, *addresses], np.int64)


class _Loader:
    """The process's one library, and the time spent without it."""

    def __init__(self) -> None:
        self.lock, self.spent = threading.RLock(), 0.0
        self.library: Library | None = None
        self.looked = self.compiled = False


_loader = _Loader()


def at_hand() -> Library | None:
    """The library if this process or an earlier one has compiled it."""
    if not _loader.looked:
        with _loader.lock:
            if not _loader.looked:
                _loader.library, _loader.looked = _from_cache(), True
    return _loader.library


def required() -> Library:
    """The library, for a caller that knows it to be at hand."""
    assert _loader.library is not None
    return _loader.library


def obtain() -> Library | None:
    """The library, compiled now if need be, or None where that cannot be done. Other threads wait for it."""
    with _loader.lock:
        if at_hand() is None and not _loader.compiled:
            _loader.library, _loader.compiled = _compile(), True
    return _loader.library


def count_uncompiled(seconds: float) -> None:
    """Note time that was spent on work without the library."""
    _loader.spent += seconds


def compile_if_it_pays(foreseen: float) -> None:
    """Compile once the time spent without the library and the seconds still ahead add up, or wait for whoever is."""
    with _loader.lock:
        if _loader.spent + foreseen > PATIENCE:
            obtain()


def _compile() -> Library | None:
    try:
        code = _object_code()
    except (ImportError, OSError, RuntimeError) as error:  # Numba may be missing or switched off, or not suit NumPy.
        log.warning(f"The CPU kernels cannot be compiled ({error}), so PyTorch's slower ones run. Reinstall numba.")
        return None
    with suppress(OSError):  # Without a cache, the next process compiles again.
        _folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_folder()) as temporary:
            (partial := Path(temporary, "partial")).write_bytes(hashlib.sha256(code).digest() + code)
            partial.replace(_file())
    return Library(code)


def _object_code() -> bytes:
    """Compile in a process of its own, since Numba would keep 160 MB of this one's memory for good."""
    if not find_spec("numba"):
        raise ImportError("Numba is not installed")
    log.info("Compiling the CPU kernels. That takes about 30 seconds, once.")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "NUMBA_DISABLE_JIT": "0"}
    with tempfile.TemporaryDirectory() as temporary:
        command = [sys.executable, "-P", "-m", "zoo_kernels.cpu.building", str(output := Path(temporary, "kernels.o"))]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        return output.read_bytes()


def _from_cache() -> Library | None:
    with suppress(OSError, ImportError):
        stored = _file().read_bytes() if _folder().is_dir() else b""  # Naming the file takes importing LLVM.
        if hashlib.sha256(stored[_DIGEST:]).digest() == stored[:_DIGEST]:
            return Library(stored[_DIGEST:])
    return None


def _folder() -> Path:
    """Where the code of this version of the kernels is kept."""
    sources = [path.read_bytes() for pattern in _SOURCES for path in sorted(Path(__file__).parent.glob(pattern))]
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("nmt-zoo")
    return Path(root, f"kernels-{hashlib.sha256(b''.join(sources)).hexdigest()[:16]}")


def _file() -> Path:
    """A home folder may be shared by machines, so each kind of processor has a file."""
    import llvmlite.binding as llvm

    machine: Any = llvm.get_process_triple(), llvm.get_host_cpu_features().flatten(), llvm.llvm_version_info
    return _folder() / hashlib.sha256(repr((machine, instruction_set())).encode()).hexdigest()[:16]
