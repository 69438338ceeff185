"""When the learning rate falls and when training stops."""

from typing import Any

import numpy as np
from ignite.engine import Engine, Events
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def warmup_linear_decay(optimizer: Optimizer, total_steps: int, warmup_share: float = 0.02) -> LambdaLR:
    """Raise the rate from a 25th, then lower it linearly to 0. A resumed run may be given more steps."""
    return LambdaLR(optimizer, lambda step: float(np.interp(step / total_steps, (0, warmup_share, 1), (0.04, 1, 0))))


class StopWhenStale:
    """Stop training ``patience`` epochs after the validator's best. ``EarlyStopHandler`` forgets that on resuming."""

    def __init__(self, validator: Any, patience: int | None = None) -> None:
        self.validator = validator
        self.patience = patience

    def attach(self, engine: Engine) -> None:
        """Check after each epoch."""
        if self.patience is not None:
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._check)

    def _check(self, engine: Engine) -> None:
        if engine.state.epoch - max(self.validator.state.best_metric_epoch, 0) >= (self.patience or 0):
            engine.terminate()
