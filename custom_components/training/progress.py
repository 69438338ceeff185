"""What a running engine shows."""

from collections.abc import Callable
from typing import Any

from ignite.engine import Events
from tqdm import tqdm

_FIRST_STEPS = _LOG_INTERVAL = 50


class Progress:
    """Show one bar for a whole run. Ignite's starts anew each epoch, so it cannot say when training will end."""

    def __init__(self, unit: str = "step") -> None:
        self.unit = unit

    def attach(self, engine: Any) -> None:
        """Count the engine's iterations, and show its loss if it has one. Only the first process has a bar."""
        if engine.state.rank:
            return
        engine.add_event_handler(Events.STARTED, self._open)
        step = getattr(engine, "progress_event", Events.ITERATION_COMPLETED)
        engine.add_event_handler(step, self._advance)
        engine.add_event_handler(Events.COMPLETED, lambda: self._bar.close())

    def _open(self, engine: Any) -> None:
        state = engine.state
        total = state.cases if hasattr(state, "cases") else state.max_epochs * state.epoch_length
        self._bar = tqdm(total=total, initial=state.iteration, unit=self.unit, mininterval=1)

    def _advance(self, engine: Any) -> None:
        """The loss is read only when the bar is drawn, since that waits for the device."""
        if self._bar.update() and isinstance(engine.state.output, dict) and "loss" in engine.state.output:
            self._bar.set_postfix(epoch=engine.state.epoch, loss=engine.state.output["loss"].item())


def now_and_then(engine: Any, step: int) -> bool:
    """A handler's ``iteration_log``: the first 50 steps, then one in 50, since logging waits for the device."""
    return step <= _FIRST_STEPS or step % _LOG_INTERVAL == 0


def loss_terms(loss: object) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Make the ``output_transform`` that logs a trainer's loss, with the loss's own ``terms`` if it has any."""
    return lambda output: {"loss": output["loss"], **getattr(loss, "terms", {})}
