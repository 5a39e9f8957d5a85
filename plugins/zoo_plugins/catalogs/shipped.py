"""The shipped Transformers, which serve when nothing can be downloaded."""

from collections.abc import Iterator
from pathlib import Path

from zoo.catalog import Offer
from zoo_plugins.pretrained import folder

_DIRECTIONS = (
    ("transformer", ["en"], ["de"]),
    ("transformer-multilingual", ["en"], ["fr", "cs"]),
    ("transformer-multilingual", ["de", "fr", "cs"], ["en"]),
)


def offers(online: bool) -> Iterator[Offer]:
    """Each for the directions that it was trained on."""
    for name, sources, targets in _DIRECTIONS:
        yield Offer(
            name=f"nmt-zoo:{name}" if Path(name).is_dir() else name,  # A folder here would make the name ambiguous.
            sources=sources,
            targets=targets,
            size=sum(file.stat().st_size for file in folder(name).iterdir()),
            licence="for non-commercial research and education",
            rank=100,
            last_resort=True,
        )
