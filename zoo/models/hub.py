"""The files of a model on the Hugging Face Hub: one at a time, and from the cache wherever it has them."""

import hashlib
import json
import logging
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    scan_cache_dir,
    try_to_load_from_cache,
)
from huggingface_hub.utils import tqdm

from zoo.network import HostError, retrying, within
from zoo.progress import Progress, show_download

log = logging.getLogger(__name__)

ADDRESS = "https://huggingface.co/"

_CONFIG = "config.json"
_WORD = r"\w(?:[\w.-]{0,94}\w)?"


def is_id(name: str) -> bool:
    """Whether a name has the form owner/model."""
    return bool(re.fullmatch(f"{_WORD}/{_WORD}", name, re.ASCII)) and not re.search(r"--|\.\.|\.git$", name)


def go_offline() -> None:
    """From now on, this process reads only the cache, as under HF_HUB_OFFLINE."""
    constants.HF_HUB_OFFLINE = True


class Repository:
    """Every file comes from the same revision as the first, so a model that is updated meanwhile is never mixed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._revision: str | None = None

    def at_hand(self, file: str) -> Path | None:
        cached = try_to_load_from_cache(self.name, file, revision=self._revision)
        return Path(cached) if isinstance(cached, str) else None

    def lacks(self, file: str) -> bool:
        return not isinstance(try_to_load_from_cache(self.name, file, revision=self._revision), str | None)

    def find(self, *files: str) -> Path | None:
        for path in chain(map(self.at_hand, files), map(self._download, files)):
            if path:
                self._revision = path.parent.name  # The cache keeps a file as snapshots/<commit>/<file>.
                return path
        return None

    def has_weights(self) -> bool:
        """Whether the cache has the model's weights, with every shard."""
        for file in ("model.safetensors", "pytorch_model.bin"):
            with suppress(OSError, ValueError, LookupError, AttributeError):
                index = self.at_hand(f"{file}.index.json")
                if all(map(self.at_hand, json.loads(index.read_bytes())["weight_map"].values() if index else [file])):
                    return self.at_hand(_CONFIG) is not None
        return False

    def update(self) -> bool:
        """Move a cached model to its newest revision, once all its files have come, and say whether there was one."""
        cached = self.at_hand(_CONFIG)
        try:
            newest = self._metadata(_CONFIG, None).commit_hash
        except Exception as error:
            raise self._explain(error, "the newest revision", cached=True) from error
        if cached is None or cached.parent.name == newest:
            return False
        self._revision = newest
        for path in filter(Path.is_file, sorted(cached.parent.iterdir())):
            self.find(path.name)
        self._revision = None
        self._download(_CONFIG)  # Asked for by its branch, the client notes which revision that is now.
        return True

    def delete(self) -> bool:
        """Delete the cached revision, and say whether there was one."""
        if cached := self.at_hand(_CONFIG):
            _delete_revision(cached)
        return cached is not None

    def _metadata(self, file: str, revision: str | None) -> Any:
        """With no network this fails within seconds, where a download would first retry for half a minute."""
        url = hf_hub_url(self.name, file, revision=revision)
        return retrying(partial(within, constants.HF_HUB_ETAG_TIMEOUT, url, get_hf_file_metadata))

    def _download(self, file: str) -> Path | None:
        try:
            metadata = self._metadata(file, self._revision)
            if file.endswith((".safetensors", ".bin")):
                log.info(f"Downloading {file} of {self.name}: {(metadata.size or 0) / 1e6:,.0f} MB.")
            with show_download(metadata.size, file, self.name) as progress:
                options: Any = {"revision": self._revision, "tqdm_class": _reporting(progress)}
                path = Path(retrying(partial(hf_hub_download, self.name, file, **options)))
        except Exception as error:  # The client lets through the errors of whichever HTTP library it is built on.
            if _status(error) == 404 and not isinstance(error, errors.RepositoryNotFoundError):
                with suppress(Exception):  # Told the same, the client notes it in the cache for `lacks`.
                    hf_hub_download(self.name, file, revision=self._revision)
                return None
            raise self._explain(error, file) from error
        if re.fullmatch("[0-9a-f]{64}", metadata.etag or ""):  # A large file's tag is its SHA-256.
            with path.open("rb") as content:
                intact = hashlib.file_digest(content, "sha256").hexdigest() == metadata.etag
            if not intact:
                _delete_revision(path)
                raise HostError(f"{file} of {self.name} was damaged on the way", "Run the command again")
        return path

    def _explain(self, cause: Exception, file: str, cached: bool = False) -> HostError:
        status = _status(cause)
        if isinstance(cause, errors.GatedRepoError):
            mend = f"Accept its terms at {ADDRESS}{self.name}, and run `hf auth login`"
            return HostError(f"{self.name} is gated", mend)
        if isinstance(cause, errors.RepositoryNotFoundError):
            reason, mend = "Hugging Face has no such model", "Check the name. For a private model, run `hf auth login`"
        elif isinstance(cause, errors.OfflineModeIsEnabled):
            reason, mend = "HF_HUB_OFFLINE forbids a download", "Unset it for one run, or name a copy's folder"
        elif status:
            reason, mend = f"Hugging Face answers {status}", "Check the name and your access, or try again later"
        elif isinstance(cause, OSError) and cause.strerror and not isinstance(cause, ConnectionError | TimeoutError):
            reason, mend = f"the cache cannot be written ({cause.strerror})", "Make room, or set HF_HOME to a new place"
        else:
            reason, mend = "Hugging Face cannot be reached", "Connect for one run, or name a copy's folder"
        lack = f"'{self.name}' is neither a folder nor a downloaded model"
        if cached or self._revision:
            lack = f"The cache lacks {file} of {self.name}"
        return HostError(reason, mend, unreachable=not status, context=f"{lack}, and ")


def _status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None


def _delete_revision(file: Path) -> None:
    """Delete the revision of a cached file, which lies at <cache>/<model>/snapshots/<commit>/<file>."""
    cache = scan_cache_dir(file.parents[3])
    model = frozenset(repository for repository in cache.repos if repository.repo_path.name == file.parents[2].name)
    replace(cache, repos=model).delete_revisions(file.parent.name).execute()  # A copy of a model shares its commits.


def _reporting(progress: Progress) -> type[tqdm]:
    """A class of progress bars for the client, which draw nothing and pass their bytes on to `progress`."""

    class Reporter(tqdm):
        def __init__(self, **settings: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            progress(n or 0)

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Without these two methods, a download through Xet would count its bytes on a second bar as well."""

        set_transfer_postfix_str = update_transfer

    return Reporter
