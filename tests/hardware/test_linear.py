import numpy as np
from foveal.hardware.exchange.linear import Linear, Sweep
from foveal.hardware.graph import Grid
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse


def plain_matrix(kernel, source, sweeps):
    """A convolution, a weight at a time."""
    down, across = sweeps
    matrix = np.zeros((down.n_out, across.n_out, kernel.shape[3], *source))
    for y, x, i, j in np.ndindex(down.n_out, across.n_out, *kernel.shape[:2]):
        row, column = y * down.stride + i - down.padding, x * across.stride + j - across.padding
        if 0 <= row < down.n_in and 0 <= column < across.n_in:
            matrix[y, x, :, row, column] = kernel[i, j].T
    return matrix.reshape(-1, np.prod(source))


def random_convolution(draw, source):
    sweeps, widths = [], []
    for side in source.shape[:2]:
        n_in, stride = side - draw(st.integers(0, side > 1)), draw(st.integers(1, 3))
        widths.append(width := draw(st.integers(1, 4)))
        padding = draw(st.integers(0, width - 1))
        n_out = draw(st.integers(1, (n_in + padding - 1) // stride + 1))
        sweeps.append(Sweep(n_in, n_out, stride, padding))
    kernel = np.random.default_rng(side).normal(size=(*widths, source.shape[2], 2))
    linear = Linear.convolution(kernel, source, sweeps, channels_first=draw(st.booleans()))
    return linear, plain_matrix(kernel, source.shape, sweeps)


@settings(max_examples=200)
@given(st.data())
def test_two_convolutions_in_a_row_and_one_that_is_spelled_out(data):
    sides = data.draw(st.tuples(st.integers(2, 12), st.integers(2, 12), st.integers(1, 3)))
    source = Grid.of(sides, data.draw(st.booleans()))
    first, first_matrix = random_convolution(data.draw, source)
    second, second_matrix = random_convolution(data.draw, first.target)

    def with_channels_last(linear, target):
        weights, axes = linear.between(source, target)
        return Linear(weights, axes, Grid(source.shape), Grid(target.shape)).dense(), axes

    both, _ = with_channels_last(first.then(second), second.target)
    np.testing.assert_allclose(both, second_matrix @ first_matrix, atol=1e-9)
    again, axes = with_channels_last(Linear(sparse.csr_array(first.matrix())), first.target)
    np.testing.assert_allclose(again, first_matrix)
    assert axes or first.target.is_flat
