"""The files of a model on the Hugging Face Hub: one at a time, and from the cache wherever it has them."""

import hashlib
import logging
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import (
    HfFileMetadata,
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers

from zoo.errors import ZooError

log = logging.getLogger(__name__)

ADDRESS = "https://huggingface.co/"

_WORD = r"\w(?:[\w.-]{0,94}\w)?"


def is_id(name: str) -> bool:
    """Whether a name has the form owner/model."""
    return bool(re.fullmatch(f"{_WORD}/{_WORD}", name, re.ASCII)) and not re.search(r"--|\.\.|\.git$", name)


class Repository:
    """Every file comes from the same revision as the first, so a model that is updated meanwhile is never mixed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._revision: str | None = None

    def at_hand(self, file: str) -> Path | None:
        found = try_to_load_from_cache(self.name, file, revision=self._revision)
        return Path(found) if isinstance(found, str) else None

    def lacks(self, file: str) -> bool:
        return not isinstance(try_to_load_from_cache(self.name, file, revision=self._revision), str | None)

    def find(self, *files: str) -> Path | None:
        for path in chain(map(self.at_hand, files), map(self._download, files)):
            if path:
                self._revision = path.parent.name  # The cache keeps a file as snapshots/<commit>/<file>.
                return path
        return None

    def _download(self, file: str) -> Path | None:
        try:
            # With no network, this fails at once. The download would first retry for half a minute.
            metadata = get_hf_file_metadata(address := hf_hub_url(self.name, file, revision=self._revision))
            if file.endswith((".safetensors", ".bin")):
                self._fetch_resuming(file, address, metadata)
            return Path(hf_hub_download(self.name, file, revision=self._revision))
        except ZooError:
            raise
        except Exception as error:  # The client lets through the errors of whichever HTTP library it is built on.
            status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
            if status == 404 and not isinstance(error, errors.RepositoryNotFoundError):
                with suppress(Exception):  # Told the same, the client notes it in the cache for `lacks`.
                    hf_hub_download(self.name, file, revision=self._revision)
                return None
            raise ZooError(self._explain(error, status, file)) from error

    def _fetch_resuming(self, file: str, address: str, metadata: HfFileMetadata) -> None:
        """Put a large file where the client's cache keeps it. The client would start anew after an interruption."""
        if not (metadata.size and metadata.etag and re.fullmatch(r"[\w-]+", metadata.etag)):
            return
        blob = Path(
            constants.HF_HUB_CACHE, repo_folder_name(repo_id=self.name, repo_type="model"), "blobs", metadata.etag
        )
        partial, locks = blob.with_suffix(".incomplete"), blob.parents[2] / ".locks" / blob.parents[1].name
        for folder in (blob.parent, locks):
            folder.mkdir(parents=True, exist_ok=True)
        with FileLock(locks / f"{blob.name}.lock"):
            if blob.exists():
                return
            with partial.open("a+b") as sink:
                if (had := sink.tell()) > metadata.size:
                    had = sink.truncate(sink.seek(0))
                rest = f", going on from {had / metadata.size:.0%}" if had else ""
                log.info(f"Downloading {file} of {self.name}: {metadata.size / 1e6:,.0f} MB{rest}.")
                known: Any = {"expected_size": metadata.size, "displayed_filename": file}
                http_get(address, sink, resume_size=had, headers=build_hf_headers(), **known)
                sink.seek(0)
                whole = len(blob.name) != 64 or hashlib.file_digest(sink, "sha256").hexdigest() == blob.name
            if not whole:
                partial.unlink()
                raise ZooError(f"{file} of {self.name} was damaged on the way. Run the command again.")
            partial.replace(blob)

    def _explain(self, cause: Exception, status: int | None, file: str) -> str:
        if isinstance(cause, errors.GatedRepoError):
            return f"{self.name} is gated. Accept its terms at {ADDRESS}{self.name}, and run `hf auth login`."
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
        if self._revision:
            return f"The cache lacks {file} of {self.name}, and {reason}. {mend}."
        return f"'{self.name}' is neither a folder nor a downloaded model, and {reason}. {mend}."
