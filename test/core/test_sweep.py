import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uav_detector.core.sweep import between

small = st.integers(-9, 9)


@given(st.lists(small), st.lists(st.tuples(small, small).map(sorted)))
def test_a_sweep_finds_every_value_in_every_range(values, ranges):
    pairs = between(np.array(values), *np.reshape(ranges, (-1, 2)).T)
    assert sorted(zip(*pairs)) == [
        (i, j)
        for i, (a, b) in enumerate(ranges)
        for j, value in enumerate(values)
        if a <= value <= b
    ]
