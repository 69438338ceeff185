import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from custom_components.geometry.grids import as_stack, paste_on_grid, reorient, shifted, slice_axis, unpadded_box
from custom_components.geometry.sampling import sample_at
from custom_components.geometry.window import Window
from tests.support.strategies import affines, numbered, orientations, shapes


@given(shapes, affines(), orientations())
def test_every_way_of_storing_a_stack_gives_one_array(shape, affine, orientation):
    expected, expected_affine = as_stack(numbered(shape), affine)
    voxels, stack_affine = as_stack(*reorient(numbered(shape), affine, orientation))
    np.testing.assert_array_equal(voxels, expected)
    np.testing.assert_allclose(stack_affine, expected_affine, atol=1e-9)


@given(affines(spacings=[(1.2, 1.7, 8.0)]), orientations())
def test_the_slice_axis_is_the_thick_one_even_when_it_is_the_longest(affine, orientation):
    voxels, affine = reorient(numbered((4, 5, 9)), affine, orientation)
    assert voxels.shape[slice_axis(affine, voxels.shape)] == 9


@given(shapes, affines(), orientations())
def test_a_reoriented_crop_goes_back_where_it_came_from(shape, affine, orientation):
    box = slice(1, 3), slice(2, 4)
    expected = np.zeros(shape, np.int16)
    expected[box] = numbered(shape)[box]
    crop, crop_affine = reorient(expected[box], shifted(affine, box), orientation)
    np.testing.assert_array_equal(paste_on_grid(crop, crop_affine, affine, shape), expected)


@given(shapes, st.integers(0, 3), st.integers(0, 3))
def test_nested_borders_are_peeled_off(shape, inner, outer):
    padded = np.pad(numbered(shape), [(inner, 1), (0, inner), (0, 0), (0, 0)], constant_values=7)
    padded = np.pad(padded, [(outer, 0), (2, outer), (0, 0), (0, 0)])
    np.testing.assert_array_equal(padded[unpadded_box(padded)], numbered(shape))


@given(st.integers(20, 90), st.integers(0, 19), st.integers(1, 90), st.floats(0.4, 2.0))
def test_a_window_holds_its_box_at_the_asked_zoom(side, start, length, zoom):
    box = (slice(start, min(start + length, side)),) * 2
    window = Window.around(box, (side, side), np.array([zoom, zoom]), 16)
    assert window.inside[0].start <= box[0].start and window.inside[0].stop >= box[0].stop
    image = torch.rand(1, side, side)
    assert window.size[0] % 16 == 0
    assert abs(window.cut(image).shape[1] - window.size[0] / zoom) <= 0.5
    assert torch.equal(window.trim(window.cut(image)), image[:, *window.inside])


def test_sampling_takes_indices_in_array_order():
    image = torch.arange(12.0).view(1, 1, 3, 4)
    values = sample_at(image, torch.tensor([[[[2, 1], [0.5, 3], [9, 9]]]]))
    torch.testing.assert_close(values.ravel(), torch.tensor([9.0, 5, 0]))
