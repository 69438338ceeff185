"""Assessing masks without a network."""

from functools import cache

import numpy as np
from monai.bundle import ConfigParser

from custom_components import Case, View
from custom_components.io.store.record import Record
from custom_components.pipeline.rows import join_pairs
from custom_components.reports.row import Row
from tests.support.files import STILL, scan_of
from tests.support.running import SAX, configs


@cache
def analysis(bundle=SAX):
    """The measures, checks and writers of a bundle's config."""
    parser = ConfigParser()
    parser.read_config(configs(bundle, "inference"))
    return parser.get_parsed_content("analysis")


def case_of(mask, image=None, affine=STILL.world_from_voxel, view="short-axis", **fields):
    image = np.random.default_rng(0).normal(300, 20, mask.shape) if image is None else image
    return Case("a", scan_of(image, affine), mask, view=View(view), **fields)


def row_of(mask, image=None, affine=STILL.world_from_voxel, **fields):
    case = case_of(mask, image, affine, **fields)
    analysis().assess(case)
    return Row(case.name, Record(), case.values, case.flags)


def pair_of(first, second):
    """Join two rows as an ED and an ES file."""
    for name, row in (("first", first), ("second", second)):
        row.name, row.record.details.pair, row.record.details.pair_id = name, "p", "p"
    join_pairs([first, second], lambda _: analysis())
    return first, second
