"""How fast a recipe trains: ``python -m tests.benchmarks.training DATA CONFIG... [--batch_size N]``."""

import logging
import tempfile
import time
from itertools import chain, islice, repeat

import fire
import torch
from ignite.engine import Events
from monai.bundle import ConfigParser
from monai.utils import set_determinism

from custom_components import run_on_free_cores

WARM_STEPS = 10


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def main(data, *files, steps=60, **settings):
    """Print the steps and slices a second, and the share of a step that cropping and augmentation take."""
    set_determinism(0)
    parser, times = ConfigParser(), []
    parser.read_config(list(files))
    with tempfile.TemporaryDirectory() as folder:
        parser.update({"dataset_dir": data, "output_dir": folder, "train#handlers": [], **settings})
        trainer = parser.get_parsed_content("train#trainer")
        trainer.add_event_handler(
            Events.ITERATION_COMPLETED(once=[WARM_STEPS, WARM_STEPS + steps]), lambda: times.append(now())
        )
        trainer.add_event_handler(Events.ITERATION_COMPLETED(once=WARM_STEPS + steps), trainer.terminate)
        run_on_free_cores(trainer)
    step_s, start = (times[1] - times[0]) / steps, now()
    slices = sum(len(batch["image"]) for batch in islice(chain.from_iterable(repeat(trainer.data_loader)), steps))
    share = (now() - start) / steps / step_s
    print(f"{1 / step_s:.1f} steps/s, {slices / steps / step_s:.0f} slices/s, augmentation {share:.0%} of a step")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
