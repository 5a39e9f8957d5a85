"""`zoo.train`: claim the folder, begin a run or find the one that is there, and hand it to the loop."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zoo import options
from zoo.errors import ZooError, is_out_of_memory, named
from zoo.files import Name, expand
from zoo.group import Group, joined
from zoo.models.folder import Model, require_known
from zoo.models.output import Output
from zoo.runtime import Runtime
from zoo.training.adapters import Adapters
from zoo.training.counting import count
from zoo.training.data.preparation import Prepared, prepare
from zoo.training.data.store import unmap
from zoo.training.learner import Learner
from zoo.training.loop import Trainer
from zoo.training.objective import DEFAULT_OBJECTIVE, BatchLoss, choose
from zoo.training.reporter import Reporter
from zoo.training.request import Request
from zoo.training.settings import Settings, TrainOptions, by_flag
from zoo.training.start import begin, filled
from zoo.training.teacher import require_same_teachers

log = logging.getLogger(__name__)


def train(*, out: Name, resume: bool = False, tensorboard: bool = False, **arguments: Any) -> Path:
    """Train a model and return its folder. Arguments are named after the flags of `zoo train`, as in `minutes=5`.

    Progress goes to the logger `zoo`. Ctrl-C and SIGTERM save the run, and then raise KeyboardInterrupt or SystemExit.
    """
    started, output = time.monotonic(), Output(expand(out))
    given = TrainOptions.take(arguments).values
    given |= {name: by_flag(arguments.pop(name, None)) for name in ("model_options", "objective_options")}
    hardware = {name: str(arguments.pop(name, "auto")) for name in ("device", "kernels", "precision")}
    request = Request(**given, settings=by_flag(arguments), hardware=hardware)
    device, kernels, precision = hardware.values()
    if tensorboard and not find_spec("tensorboard"):
        raise ZooError(f"{named('tensorboard')} needs an extra: pip install 'nmt-zoo[tensorboard]'")
    with joined(device) as group, ExitStack() as stack:
        runtime = Runtime.choose(device, kernels, precision, training=True)
        group.lead(lambda: stack.enter_context(output.claimed(resume)))
        if request.counts:
            group.lead(lambda: count(request, output))
            return output.folder
        stack.enter_context(_unmapping(output, group))
        try:
            trained, prepared = _shared(request, output, runtime, group)
            if output.finished:
                if group.leads:
                    log.info(
                        f"resuming from step {trained.training['finished']['steps']}: the run has finished already"
                    )
                return output.folder
            chosen = _settings(trained, request)
            trained.training |= {"hardware": str(runtime), "processes": group.size}
            adapters = Adapters(trained.network, chosen.lora, chosen.seed)
            loss = _loss(trained, chosen, request, runtime, output, group)
            learner = Learner(loss, trained.network, chosen, runtime, group)
            trainer = Trainer(trained, adapters, learner, prepared, chosen, output, group)
            if group.leads:
                _announce(trained, prepared, chosen, runtime, group)
                if resume:
                    log.info(f"resuming from step {trainer.at.step}")
            reporter = Reporter(output, trainer.at.step, tensorboard=tensorboard, silent=not group.leads)
            with closing(reporter):
                trainer.run(started, reporter)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise ZooError(
                f"The model does not fit in the memory of {runtime}. Train a smaller one: see {named('preset')}."
            ) from error
    return output.folder


@contextmanager
def _unmapping(output: Output, group: Group) -> Iterator[None]:
    """After this block no process maps the tokenized corpus, so that the leader can remove it."""
    try:
        yield
    finally:
        unmap(output.work)
    group.total(0)


def _shared(request: Request, output: Output, runtime: Runtime, group: Group) -> tuple[Model, Prepared]:
    """The model of step 0 and the prepared data. The first process makes them, and the others load them."""
    from_leader = []

    def make() -> None:
        if output.start:
            from_leader.append(_reopened(request, output))
        else:
            from_leader.append(begin(request, runtime.device, group.size, output.work))

    group.lead(make)
    if group.total(output.start is None)[0]:
        raise ZooError(f"Not every machine sees {output.folder}. Put {named('out')} on a file system that they share.")
    start = from_leader[0] if from_leader else _reopened(request, output)
    group.total(0)  # The leader must not clear a finished run's folder while others read it.
    return start


def _reopened(request: Request, output: Output) -> tuple[Model, Prepared]:
    assert output.start
    model = Model.open(output.start)
    if not {"arguments", "settings", "text"} <= model.training.keys():
        raise ZooError(f"The record of the run in {output.start} is damaged. Train in a new {named('out')}.")
    _upgrade(model.training)
    require_known(output.start, model.training["settings"], Settings, "training setting")
    request.require_same_options(model, output.folder)
    prepared = prepare(request, _settings(model, request), model.tokenizer, model.max_length, output.work)
    request.require_same_text(model, prepared.fingerprint, output.folder)
    return filled(model, request, output.folder), prepared


def _upgrade(record: dict[str, Any]) -> None:
    """Rewrite an older run's record in place, where its objective's weight was the setting `consistency`."""
    record["arguments"].pop("consistency", None)
    if weight := record["settings"].pop("consistency", 0):
        record["arguments"] |= {"objective": "consistency", "objective.weight": weight}
        record["settings"]["objective"] = "consistency"
        record.setdefault("objective", choose("consistency", {"weight": weight}))


def _settings(model: Model, request: Request) -> Settings:
    recorded = options.build(Settings, model.training["settings"], owner="Training")
    return replace(recorded, save_every=request.build_settings().save_every)


def _loss(
    model: Model, settings: Settings, request: Request, runtime: Runtime, output: Output, group: Group
) -> BatchLoss:
    """The run's objective on its model. Every process must have the teachers that the run began with."""
    loss = BatchLoss(model, settings, runtime, [] if request.language else request.pairs)
    if loss.teachers:
        group.lead(lambda: require_same_teachers(loss.teachers, output.work))
        require_same_teachers(loss.teachers, output.work)
    return loss


def _announce(model: Model, prepared: Prepared, settings: Settings, runtime: Runtime, group: Group) -> None:
    for line in prepared.summary:
        log.info(line)
    for line in prepared.warnings:
        log.warning(line)
    size = sum(parameter.numel() for parameter in model.network.parameters() if parameter.requires_grad)
    low_rank = f" in updates of rank {settings.lora}" if settings.lora else ""
    init = model.training["arguments"].get("init")
    what = f"Fine-tuning {init}" if init else f"Training {model.architecture.name}, preset {settings.preset}"
    where = f"{runtime}, in {group.size} processes" if group.size > 1 else runtime
    log.info(f"{what}: {size:,} weights{low_rank}, {model.tokenizer.config.size:,} pieces, on {where}")
    log.info(
        f"Batches of {settings.batch_tokens:,} tokens, {settings.optimizer}, "
        f"learning rate {settings.learning_rate:g} after up to {settings.warmup:,} steps of warm-up"
    )
    if (objective := model.training.get("objective")) and objective["name"] != DEFAULT_OBJECTIVE:
        given = [f"{name} {value}" for name, value in objective["options"].items() if value is not None]
        log.info(", ".join([f"Objective: {objective['name']}", *given]))
