"""`zoo.synchronize`, the Python face of `zoo sync`."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError
from zoo.files import Name
from zoo.sync import disk, journal, lock, translating
from zoo.sync.config import Project
from zoo.sync.pairs import KEPT
from zoo.sync.report import Report
from zoo.sync.run import Run

if TYPE_CHECKING:
    from zoo.translation.translator import Translator


def synchronize(
    config: Name | None = None,
    *,
    dry_run: bool = False,
    accept: str | Sequence[str] = (),
    translator: "Translator | None" = None,
    **options: Any,
) -> Report:
    """Bring a project's translations up to date, as `zoo sync` does, and report what is left for people.

    Args:
        config: the zoo.toml, by default the nearest. None is needed if the `options` name an `input` and an `output`.
        dry_run: write nothing and load no model. The report then has the plan, and `up_to_date` is the check.
        accept: stale texts to keep as they are: a key, a file, FILE:KEY, FILE:LINE, a pattern of those, or `all`.
        translator: a loaded model, to use in place of those that the options name.
        options: what zoo.toml may say, as keywords, which count in place of its own.
    """
    project = Project.find(config, options)
    for name in (lock.NAME, journal.NAME, KEPT):
        if (project.root / name).is_symlink():
            raise ZooError(f"{project.root / name} is a link, and writing there would change what it points to.")
    with nullcontext() if dry_run else disk.alone(project.root):
        run = Run(project, translating.Models(translator.router if translator else None), dry_run)
        run.plan([accept] if isinstance(accept, str) else accept)
        return run.planned() if dry_run else run.carry_out()
