"""Looking at labelled cases before they are fine-tuned on."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from nibabel.affines import voxel_sizes

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.roles import roundness
from custom_components.common.errors import InputError
from custom_components.geometry.grids import as_stack
from custom_components.io.datasets.cohorts import image_hash, known_patients, patient_of
from custom_components.io.datasets.labelled import TEST, TRAINING, VALIDATION, Item, with_splits
from custom_components.io.formats.reading import read_scan
from custom_components.transforms.load import read_label

logger = logging.getLogger(__name__)
# Every heart has these, so a label without one did not draw it. It may well have no scar.
_IN_EVERY_HEART = ("lv", "myo", "rv")
# The median is 0.64 for the RVs of ACDC and 0.73 for those of CHLA, and at least 0.96 for their LVs.
_ROUND = 0.9


def check_labels(cases: Sequence[Item], labels: LabelSet) -> list[Item]:
    """Read every label, which checks it against its image and the anatomy, and say what they hold.

    Returns:
        the cases that hold any, each with ``labelled``, and the number of its ``stacks`` that are drawn.
    """
    read = [_checked(case, labels) for case in cases if case["split"] != TEST]
    if not (kept := [case for case in read if case["stacks"]]):
        raise InputError("The labels are all empty.")
    _refuse_a_round_rv(kept)
    stacks, filled = (sum(case[key] for case in kept) for key in ("stacks", "filled_stacks"))
    logger.info("Found %d labelled stacks in %d cases of %d patients.", stacks, len(kept), count_patients(kept))
    for labelled, count in Counter(case["labelled"] for case in kept).items():
        rest = ". The other structures count as not drawn" if len(labels.drawn(labelled)) < len(labels.names) else ""
        logger.info("  %d cases have %s%s.", count, labelled.replace(" ", ", "), rest)
    for count, why in ((len(read) - len(kept), "have an empty label"), (len(cases) - len(read), "are for testing")):
        if count:
            logger.info("  Left out %d cases that %s.", count, why)
    if 2 * filled > stacks and not any(case.get("cut_stacks") for case in kept):
        logger.info("  %d stacks are drawn from end to end. If other slices were removed, set cut_stacks.", filled)
    return kept


def of_view(cases: Sequence[Item], view: str) -> list[Item]:
    """Of a reviewed folder with several kinds of scan, keep those that the bundle's ``series_view`` is for."""
    kept = [case for case in cases if case.get("view", view) == view] or list(cases)
    if len(kept) < len(cases):
        logger.info("Left out %d cases that are not %s scans.", len(cases) - len(kept), view)
    return kept


def hold_out(cases: list[Item], folds: int, fold: int | None, trained_on: Collection[str]) -> list[Item]:
    """Keep the data's own split if it has both sides, but hold out nobody whose images the weights know.

    Args:
        fold: None holds nobody out.
        trained_on: see :func:`known_patients`.
    """
    if fold is None or len({case["split"] for case in cases}) == 1:
        cases = with_splits([case | {"split": TRAINING} for case in cases], None, folds, fold)
    cases = [case for case in cases if not (case.get("alone") and case["split"] == VALIDATION)]
    seen = {*trained_on, *(image_hash(case) for case in cases if case["split"] == TRAINING)}
    known = known_patients([case for case in cases if case["split"] == VALIDATION], seen)
    return [case | {"split": TRAINING} if patient_of(case) in known else case for case in cases]


def count_patients(cases: Sequence[Item]) -> int:
    """Count each once."""
    return len(set(map(patient_of, cases)))


def _refuse_a_round_rv(cases: Sequence[Item]) -> None:
    """Without a wall, only its shape tells the LV. One RV can be round, but not most of a cohort's."""
    by_default = [case for case in cases if case["label_coding"] == "acdc" and "mask_coding" not in case]
    lv, rv = (
        np.median([one["roundness"][key] for one in by_default if key in one["roundness"]] or [0])
        for key in ("lv", "rv")
    )
    if rv > max(lv, _ROUND):
        raise InputError(
            "The value 1 stands for the RV, but in these labels it is as round as an LV. "
            """Give label_coding as a map, such as "{'1': 'lv', '2': 'rv'}"."""
        )


def _checked(case: Item, labels: LabelSet) -> Item:
    try:
        scan = read_scan(case["image"])
        mask, world_from_stack = as_stack(read_label(case, scan, labels), scan.world_from_voxel)
    except InputError as error:
        raise InputError(f"{case['case']}: {error}") from None
    drawn = mask.max(axis=(0, 1)) > 0
    held = [key for key in labels.names if key not in _IN_EVERY_HEART or (mask == labels.value(key)).any()]
    first, pixel_mm = mask[..., drawn.any(axis=0).argmax()], voxel_sizes(world_from_stack)[:2]
    cavities = {key: first == labels.value(key) for key in ("lv", "rv")}
    return case | {
        "roundness": {key: roundness(region, pixel_mm) for key, region in cavities.items() if region.any()},
        "labelled": case.get("labelled") or " ".join(held),
        "stacks": int(np.count_nonzero(drawn.any(axis=0))),
        "filled_stacks": int(np.count_nonzero(drawn[0] & drawn[-1])),
    }
