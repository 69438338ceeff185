from itertools import permutations

import numpy as np
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation


@st.composite
def affines(draw, spacings=((1.2, 1.7, 8.0), (2.0, 2.0, 2.0), (0.7, 0.7, 10.0))):
    degrees = draw(st.tuples(*[st.sampled_from([0, 45, 90]) | st.integers(-180, 180)] * 3))
    axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * draw(st.sampled_from(spacings))
    return from_matvec(axes, draw(st.tuples(*[st.integers(-200, 200)] * 3)))


@st.composite
def orientations(draw):
    flips = draw(st.tuples(*[st.sampled_from([-1, 1])] * 3))
    return np.column_stack([draw(st.sampled_from(list(permutations(range(3))))), flips])


def numbered(shape):
    """An array in which every voxel can be told from the others."""
    return np.arange(1, np.prod(shape) + 1, dtype=np.int16).reshape(shape)


shapes = st.tuples(st.integers(4, 9), st.integers(4, 9), st.integers(2, 5), st.integers(1, 3))
