"""Finding the ventricles and their long axis in an axial stack."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage, stats
from torch import Tensor
from torch.nn import functional

from custom_components.anatomy.labels import LabelSet
from custom_components.geometry.rigid import USUAL_LONG_AXIS, affine_from, plane_angle_deg
from custom_components.geometry.volume import Grid, Volume
from custom_components.inferers.confidence import confidence_in, likeliest_class
from custom_components.inferers.reslicing import Reslicer
from custom_components.networks.ax2sax import Ax2Sax

_START_STEP_MM = 70.0
_SAME_PLACE_MM = 45.0
_MOST_PLACES = 3
_SCOUT_MM = torch.tensor([190.0, 190.0, 170.0])
_SCOUT_SLICE_MM = 8.0
_FEWEST_RINGS = 4
_AGREEMENT_DEG = 25.0
_BASE_TRUST = 0.3
_USUAL_AXIS = functional.normalize(torch.tensor(USUAL_LONG_AXIS), dim=0)
# Both ventricles and the wall.
_ADULT_ML = 280.0
_SMALLEST_SCALE = 0.6
_UNSETTLED = (
    "The heart's long axis could not be confirmed. Look at the resliced stack, and check that the header gives the "
    "true orientation."
)


class PoseEstimate(NamedTuple):
    """The direction from apex to base, and (N, 3) points that the ventricles cover, in RAS millimetres.

    ``scale`` is a small heart's size relative to an adult's, and otherwise 1.
    """

    long_axis: Tensor
    points_mm: Tensor
    scale: float = 1.0
    flags: tuple[str, ...] = ()


class _Guess(NamedTuple):
    """``votes`` is the share of the localiser's starts that ended here."""

    centre_mm: Tensor
    long_axis: Tensor
    votes: float


class _Sighting(NamedTuple):
    """The labels of what most looks like a heart in one reslice, how much it does, and their expected Dice."""

    guess: _Guess
    seen: Volume
    likeness: float
    confidence: float


def find_pose(
    stack: Volume,
    reslicer: Reslicer,
    grid_shape: Sequence[int],
    looks: int,
    fit_weight: float,
    long_axis: Tensor | None = None,
) -> PoseEstimate:
    """Ask the localiser, segment where it points, and check its axis against the line through the LV's centres.

    Args:
        grid_shape: what the localiser sees.
        looks: how often it looks, each time centred where it last pointed. With more than one, it also starts from
            several places, so that it finds a heart far from the stack's centre.
        fit_weight: the line's share in the final axis; the two err independently. With 0, the localiser's axis
            is taken as it is.
        long_axis: use this, and the localiser only for the place.
    """
    guesses = _localise(stack.coarsened(reslicer.network.grid_mm), reslicer.network, grid_shape, looks)
    if long_axis is not None:
        guesses, fit_weight = [guess._replace(long_axis=long_axis) for guess in guesses], 0
    scouted = []
    for start in guesses:
        guess, seen, likeness, _ = (_scout_with_rival if fit_weight else _scout)(stack, start, reslicer)
        fitted = fit_long_axis(seen, reslicer.labels)
        confirmed = fitted is not None and plane_angle_deg(fitted, guess.long_axis) <= _AGREEMENT_DEG
        scouted.append(((_BASE_TRUST + guess.votes) * likeness, guess, seen, fitted if confirmed else None))
        if confirmed and guess.votes > 0.5:
            break
    _, guess, seen, fitted = max(scouted, key=itemgetter(0))
    held = seen.voxels[0].nonzero()
    heart_ml = len(held) * float(seen.grid.spacing_mm.prod()) / 1000
    scale = min(max((heart_ml / _ADULT_ML) ** (1 / 3), _SMALLEST_SCALE), 1)
    found = PoseEstimate(guess.long_axis, seen.grid.to_world(held) if len(held) else guess.centre_mm[None], scale)
    if not fit_weight:
        return found
    if fitted is None:
        return found._replace(flags=(_UNSETTLED,))
    return found._replace(long_axis=functional.normalize(guess.long_axis.lerp(fitted, fit_weight), dim=0))


def fit_long_axis(seen: Volume, classes: LabelSet) -> Tensor | None:
    """Fit a line to the centres of the LV with its wall, robustly, in the slices that hold a fair share of both."""
    labels = seen.voxels[0].numpy()
    left = (labels == classes.lv) | (labels == classes.myo)
    areas, walls = left.sum((0, 1)), (labels == classes.myo).sum((0, 1))
    rings = np.flatnonzero((areas > 0.25 * areas.max()) & (walls > 0.4 * walls.max()))
    if len(rings) < _FEWEST_RINGS:
        return None
    centres = np.array([ndimage.center_of_mass(left[..., z]) for z in rings])
    slopes = [stats.theilslopes(centres[:, axis], rings).slope for axis in range(2)]
    return functional.normalize(seen.grid.world_from_voxel[:3, :3] @ torch.tensor([*slopes, 1.0]).float(), dim=0)


def _localise(coarse: Volume, network: Ax2Sax, shape: Sequence[int], looks: int) -> list[_Guess]:
    """Give the distinct poses that the starts end at. The stack's own centre is a last resort."""
    steps = torch.cat([torch.zeros(1, 3), torch.eye(3), -torch.eye(3)]) if looks > 1 else torch.zeros(1, 3)
    centres_mm = coarse.grid.centre_mm + _START_STEP_MM * steps
    for _ in range(looks):
        places = affine_from(torch.eye(3).expand(len(steps), 3, 3), centres_mm)
        views = torch.stack([coarse.on(Grid.centred(shape, network.grid_mm, place)) for place in places])
        motions = network.euler2affine(network.pose(views).cpu())[0]
        centres_mm = centres_mm + motions[:, :3, 3] * network.grid_mm
    axes = motions[:, :3, 2]
    near = torch.cdist(centres_mm, centres_mm) < _SAME_PLACE_MM
    guesses: list[_Guess] = []
    while near.any() and len(guesses) < _MOST_PLACES:
        group = near[near.sum(1).argmax()].clone()
        axis = functional.normalize(axes[group].mean(0), dim=0)
        guesses.append(_Guess(centres_mm[group].mean(0), axis, float(group.float().mean())))
        near[group], near[:, group] = False, False
    return [*guesses, _Guess(coarse.grid.centre_mm, _USUAL_AXIS, 0)] if looks > 1 else guesses


def _scout(stack: Volume, guess: _Guess, reslicer: Reslicer) -> _Sighting:
    found = reslicer.segment(stack, reslicer.lay(guess.centre_mm, guess.long_axis, _SCOUT_MM, _SCOUT_SLICE_MM))
    probabilities = found.voxels.cpu()
    labels = reslicer.main_part(likeliest_class(probabilities))
    likeness = float(reslicer.heart_likeness(labels).sum())
    return _Sighting(guess, Volume(labels[None], found.grid), likeness, confidence_in(probabilities, labels))


def _scout_with_rival(stack: Volume, guess: _Guess, reslicer: Reslicer) -> _Sighting:
    """An unusual axis gives way to the usual one, if the network is surer of that, and the LV rounder in it.

    The localiser can be 50 degrees off while the LV's centres still lie in line with its axis.
    """
    own = _scout(stack, guess, reslicer)
    if plane_angle_deg(guess.long_axis, _USUAL_AXIS) <= _AGREEMENT_DEG:
        return own
    rival = _scout(stack, guess._replace(long_axis=_USUAL_AXIS), reslicer)
    own_roundness, roundness = (_roundness(one.seen, reslicer.labels) for one in (own, rival))
    return rival if rival.confidence > own.confidence and roundness > own_roundness else own


def _roundness(seen: Volume, classes: LabelSet) -> float:
    """Give the mean ratio of the shorter to the longer diameter of the LV with its wall, in its larger slices."""
    left = np.isin(seen.voxels[0].numpy(), (classes.lv, classes.myo))
    areas = left.sum((0, 1))
    larger = np.flatnonzero(areas > max(areas.max() / 2, 1))
    variances = [np.linalg.eigvalsh(np.cov(left[..., z].nonzero())).clip(0) for z in larger]
    return float(np.mean([np.sqrt(least / most) for least, most in variances] or 0))
