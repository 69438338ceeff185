import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from custom_components import Euler2Affine
from custom_components.geometry.rigid import euler_from_rotation, rotation_from_euler, rotation_onto
from custom_components.geometry.sampling import warp
from custom_components.geometry.volume import Grid, Volume
from tests.support.strategies import affines


def rows(*limits):
    return st.tuples(*[st.floats(-limit, limit, width=32) for limit in limits]).map(lambda row: torch.tensor([row]))


def positions(grid):
    return grid.to_world(torch.stack(torch.meshgrid(*map(torch.arange, grid.shape), indexing="ij"), dim=-1))


def test_the_rotation_of_the_methods_worked_example():
    expected = [[0.6712, -0.5654, -0.4794], [0.5071, 0.8220, -0.2593], [0.5407, -0.0690, 0.8384]]
    motion, _ = Euler2Affine()(torch.tensor([[0.3, -0.5, 0.7, 1, 2, 3]]))
    torch.testing.assert_close(motion[0, :3, :3], torch.tensor(expected), atol=1e-4, rtol=0)
    assert motion[0, :, 3].tolist() == [1, 2, 3, 1]


@given(rows(3, 1.5, 3, 50, 50, 50))
def test_a_motion_and_its_inverse_cancel(parameters):
    motion, inverse = Euler2Affine()(parameters)
    torch.testing.assert_close(motion @ inverse, torch.eye(4)[None], atol=1e-4, rtol=0)
    torch.testing.assert_close(euler_from_rotation(motion[:, :3, :3]), parameters[:, :3], atol=1e-4, rtol=0)


@given(rows(3, 3, 3) | st.sampled_from([torch.zeros(1, 3)]), st.sampled_from([1, -1]))
def test_any_direction_can_be_the_third_axis(angles_rad, sign):
    normal = sign * rotation_from_euler(angles_rad)[:, :, 2]
    rotation = rotation_onto(normal)
    torch.testing.assert_close(rotation[:, :, 2], normal, atol=1e-4, rtol=0)
    assert rotation.det().item() == pytest.approx(1, abs=1e-4)


@given(rows(3, 3, 3, 2, 2, 2))
def test_a_ball_stays_a_ball_on_a_grid_that_is_no_cube(parameters):
    points = positions(Grid.centred((40, 31, 22), 1.0, torch.eye(4)))
    motion, inverse = Euler2Affine()(parameters)
    warped = warp((-points.square().sum(-1) / 18).exp()[None, None], motion)
    expected = (-(points - inverse[0, :3, 3]).square().sum(-1) / 18).exp()
    torch.testing.assert_close(warped[0, 0], expected, atol=0.05, rtol=0)


@given(affines(), rows(3, 3, 3))
def test_resampling_keeps_each_value_at_its_place_in_the_patient(affine, angles_rad):
    grid = Grid((24, 26, 9), torch.tensor(affine).float())
    volume = Volume(positions(grid).movedim(-1, 0), grid)
    pose, _ = Euler2Affine()(torch.cat([angles_rad, grid.centre_mm[None]], dim=1))
    target = Grid.centred((3, 4, 2), (1.0, 1.5, 2.0), pose[0])
    for source in (volume, volume.coarsened(4.0), Volume(volume.on(grid.no_finer_than(2.5)), grid.no_finer_than(2.5))):
        torch.testing.assert_close(source.on(target).movedim(0, -1), positions(target), atol=0.01, rtol=0)
