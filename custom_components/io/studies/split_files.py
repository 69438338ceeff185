"""Finding the files that a converter made of one image."""

import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import numpy as np

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.io.formats.nifti import read_grid
from custom_components.io.formats.reading import explaining_damage
from custom_components.io.formats.split import SplitImage
from custom_components.io.studies import layouts

# A source, and the path that it is named after.
Found = tuple[Path, Path | SplitImage]

_NUMBERED = r"(?P<before>.*?)(?:(?<![a-z])|(?=vol\d))(?P<word>{})[_\-. ]?(?P<number>\d+)(?P<after>(?:[_\-. ].*)?)"
_FRAME = re.compile(_NUMBERED.format("frame|phase|ph|fr|time|tp|tt|t|f|volume|vol"), re.IGNORECASE)
_LAST_FRAME = re.compile(_FRAME.pattern.replace(".*?", ".*", 1), re.IGNORECASE)
# A bare number counts after "cine", and as fslsplit writes it after a numbered subject. Elsewhere it is the subject's.
_BARE = re.compile(r"(?P<before>.*cine[_\-.]?|.*\d\D*[_\-.](?=00\d\d$))(?P<word>)(?P<number>\d+)(?P<after>)", re.I)
_SLICE = re.compile(_NUMBERED.format("slice|slc|sl"), re.IGNORECASE)
_FEWEST_FRAMES, _FEWEST_SLICES = 4, 3
# Other words also number visits, subjects and contrasts, so they need more files and the headers' agreement.
_SURE_WORDS, _FEWEST_UNSURE = ("frame", "phase"), 6


def join_split_files(images: list[Path]) -> list[Found]:
    """Give each file as it is, or with the others of its cine or stack."""
    found: list[Found] = [(path.parent / layouts.stem(path), path) for path in images]
    # In ``t1_frame01`` the last number is the frame's, and in ``frame01_t1`` the first.
    for pattern in (_LAST_FRAME, _FRAME, _BARE):
        found = _join_frames(found, pattern)
    return _join_slices(found)


def _numbered(found: list[Found], pattern: re.Pattern[str]) -> list[tuple[Path, str, list[tuple[int, Found]]]]:
    """Group by the name without its number, and give that name, the word before the number, and the members."""
    matches = [(match, item) for item in found if (match := pattern.fullmatch(item[0].name))]
    groups = []
    for same in group_by(matches, lambda pair: (pair[1][0].parent, *pair[0].group("before", "word", "after"))):
        match, (path, _) = same[0]
        name = (match["before"].rstrip("_-. ") + match["after"]).strip("_-. ")
        members = sorted(((int(match["number"]), item) for match, item in same), key=lambda member: member[0])
        groups.append((path.parent / name, match["word"].lower(), members))
    return groups


def _join_frames(found: list[Found], pattern: re.Pattern[str]) -> list[Found]:
    plain = [item for item in found if isinstance(item[1], Path)]
    by_name = {item[0]: item for item in plain}
    joined: list[Found] = []
    taken: set[Found] = set()
    for name, word, members in _numbered(plain, pattern):
        numbers = [number for number, _ in members]
        sure = word in _SURE_WORDS
        if len(set(numbers)) < (_FEWEST_FRAMES if sure else _FEWEST_UNSURE) or (
            word == "f" and name == members[0][1][0].parent
        ):
            continue
        steps = [after - before for before, after in pairwise(numbers)]
        step = median_low([step for step in steps if step])
        if not word and (numbers[0] > 1 or step > 1):
            continue
        if sure and ((step > 1 and len(set(steps)) > 1) or len(steps) * step < 0.6 * sum(steps)):
            continue  # a few chosen frames
        if word == "t" and step > 1 and numbers[0] > step / 2 and name in by_name:
            # dcm2niix ends a name in the trigger time, unless that is 0.
            members, numbers, steps = [(0, by_name[name]), *members], [0, *numbers], [numbers[0], *steps]
        files = tuple(_first_file(item) for _, item in members)
        if not sure and not _share_a_grid(files):
            continue
        problem = None
        if 0 in steps:
            problem = f"Two files have the frame number {numbers[steps.index(0)]}. Remove one."
        elif max(steps) > 1.5 * step:
            problem = f"The file of the frame after number {numbers[steps.index(max(steps))]} is missing."
        elif numbers[0] > 1.5 * step:
            problem = f"The frame files start at number {numbers[0]}, so the first frames are missing."
        taken.update(item for _, item in members)
        joined.append((name, SplitImage(name.name, (files,), problem)))
    return [item for item in found if item not in taken] + joined


def _join_slices(found: list[Found]) -> list[Found]:
    """Join single slices that are named so, or whose names differ only in numbers and whose headers form a stack."""
    groups = [
        (name, [item for _, item in members])
        for name, _, members in _numbered(found, _SLICE)
        if len(members) >= _FEWEST_SLICES and _are_named_slices([_first_file(item) for _, item in members])
    ]
    taken = {item for _, items in groups for item in items}
    rest = [item for item in found if item not in taken]
    for same in group_by(rest, lambda item: (item[0].parent, re.sub(r"\d+", "0", item[0].name))):
        if len(same) >= _FEWEST_SLICES and (grid := _grid(_first_file(same[0]))) and grid[0][2] == 1:
            groups += [(_common_name(items), items) for items in _stacks(same)]
    joined: list[Found] = []
    for name, items in groups:
        sources = [source for _, source in items]
        parts = tuple((source,) if isinstance(source, Path) else source.parts[0] for source in sources)
        problem = next((s.problem for s in sources if isinstance(s, SplitImage) and s.problem), None)
        joined.append((name, SplitImage(name.name, parts, problem)))
        taken.update(items)
    return [item for item in found if item not in taken] + joined


def _are_named_slices(files: list[Path]) -> bool:
    """Slices without positions of their own stay single: nothing says how far apart they lie."""
    grids = [grid for file in files if (grid := _grid(file))]
    return not grids or (grids[0][0][2] == 1 and len({tuple(affine[:3, 3]) for _, affine in grids}) > 1)


def _stacks(items: list[Found]) -> list[list[Found]]:
    """Group slices of one shape and orientation that lie one above another."""
    grids = [(item, *grid) for item in items if (grid := _grid(_first_file(item))) and grid[0][2] == 1]
    stacks = []
    for same in group_by(grids, lambda grid: (grid[1], (grid[2][:3, :2].round(3) + 0.0).tobytes())):
        places = np.array([np.linalg.solve(same[0][2], affine[:, 3])[:3] for _, _, affine in same])
        gaps = np.diff(np.sort(places[:, 2]))
        if len(same) >= _FEWEST_SLICES and np.abs(places[:, :2]).max() < 0.5 and gaps.min() > 0.2:
            stacks.append([item for item, _, _ in same])
    return stacks


def _common_name(items: list[Found]) -> Path:
    words = zip(*(re.split(r"[_\-. ]+", path.name) for path, _ in items), strict=True)
    return items[0][0].parent / "_".join(same[0] for same in words if len(set(same)) == 1)


def _share_a_grid(files: tuple[Path, ...]) -> bool:
    """Only NIfTI headers are read in a search, so other formats must say ``frame`` or ``phase``."""
    first = _grid(files[0])
    if first is None or first[0][3] > 1:
        return False
    return all(
        grid is None or (grid[0] == first[0] and np.allclose(grid[1], first[1], atol=0.02))
        for grid in map(_grid, files)
    )


def _grid(file: Path) -> tuple[tuple[int, ...], np.ndarray] | None:
    with suppress(InputError), explaining_damage():
        return read_grid(file)
    return None


def _first_file(item: Found) -> Path:
    return item[1] if isinstance(item[1], Path) else item[1].files[0]
