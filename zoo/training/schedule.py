"""How far a run has come, when it ends, and the learning rate on the way."""

from dataclasses import dataclass

from zoo.training.settings import Settings

_WARMUP_SHARE = 0.15  # Warming up takes at most this much of a short run.
_DECAY_SHARE = 0.6


@dataclass
class Position:
    """How far a training run has come. It is saved with the state, for `--resume`."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    """The index of the epoch's next batch."""
    batches: int = 1
    """How many batches this epoch has."""
    seconds: float = 0.0
    preparation: float = 0.0
    """Seconds before the first step."""
    closing: float = 0.0
    """Seconds that `--minutes` keeps back for the last step and validation."""
    tokens: int = 0
    loss_scale: float = 2.0**14
    """What the loss is multiplied by under float16, so that small gradients do not round to zero."""
    skips: int = 0
    """Updates in a row whose loss was not finite."""
    initial: float | None = None
    """In fine-tuning, the validation perplexity of step 0."""
    best: float | None = None
    """The lowest validation perplexity after step 0."""
    best_step: int = 0
    stale: int = 0
    """Validations since the best."""
    plateau: int | None = None
    """In a run with no duration, the step at which validation stopped improving."""
    ended: bool = False

    @property
    def keeps_initial(self) -> bool:
        """Whether this is a fine-tuning run in which no checkpoint has beaten step 0."""
        return self.initial is not None and (self.best is None or self.initial <= self.best)

    @property
    def kept(self) -> tuple[int, float | None]:
        """The step whose weights make the model, and its validation perplexity."""
        return (0, self.initial) if self.keeps_initial else (self.best_step, self.best)


def share_done(settings: Settings, at: Position) -> float | None:
    """The share of the run that is done, from 0 to 1, or None while a run with no duration is still improving."""
    if settings.steps:
        return at.step / settings.steps
    if settings.epochs:
        return (at.epoch + at.batch / at.batches) / settings.epochs
    if settings.minutes:
        return (at.seconds - at.preparation) / max(60 * settings.minutes - at.preparation - at.closing, 1e-9)
    return None if at.plateau is None else at.step / _wound_down(at.plateau)


def learning_rate(settings: Settings, at: Position) -> float:
    """The next update's learning rate, which rises, holds, and falls in a line to zero.

    In a run with no duration, the fall starts when validation stops improving.
    """
    assert settings.learning_rate is not None and settings.warmup is not None
    share = share_done(settings, at) or 0.0
    rise = max((at.step + 1) / max(settings.warmup, 1), share / _WARMUP_SHARE)
    decay_share = _DECAY_SHARE if at.plateau is None else 1 - at.plateau / _wound_down(at.plateau)
    return settings.learning_rate * max(0.0, min(rise, 1.0, (1 - share) / decay_share))


def _wound_down(plateau: int) -> int:
    return plateau + plateau // 4 + 1
