import torch
from hypothesis import given
from hypothesis import strategies as st

from custom_components.geometry.sampling import class_shares, sample_at
from custom_components.training.slice_bank import SliceBank, Slices, Stack


@given(st.lists(st.tuples(*[st.integers(1, 7)] * 3), min_size=1, max_size=4), st.integers(0, 99))
def test_one_lookup_in_stacks_of_any_sizes_equals_interpolating_each_slice_alone(shapes, seed):
    torch.manual_seed(seed)
    stacks = [
        Stack(torch.rand(shape).half(), torch.randint(3, shape), torch.rand(shape[0], 3) < 0.5, (8, 1, 1), (0, 0))
        for shape in shapes
    ]
    numbers = torch.randint(len(stacks), (6,))
    z = torch.randint(-1, 8, (6,))
    slices, points = Slices(SliceBank(stacks), numbers, z), torch.rand(6, 5, 4, 2) * 12 - 3
    image, label = slices.sample(points, slices.z, 3)
    torch.testing.assert_close(label.sum(1), torch.ones(6, 5, 4))
    for index, (number, own_z) in enumerate(zip(numbers.tolist(), z.tolist(), strict=True)):
        stack = stacks[number]
        nearest = min(max(own_z, 0), len(stack.image) - 1)
        planes = torch.cat([stack.image[nearest, None].float(), class_shares(stack.label[nearest], (1, 2))])
        expected = sample_at(planes[None], points[index, None])[0] * (nearest == own_z)
        torch.testing.assert_close(torch.cat([image[index], label[index, 1:]]), expected, atol=1e-4, rtol=0)
        assert torch.equal(slices.drawn(slices.z)[index].flatten(), stack.drawn[nearest])
