import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.signal import correlate, fftconvolve

from foveal import DoG, FoCal, FovealError, GanglionCell, RankOrder, retina

pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12))


@pytest.mark.parametrize(
    ("name", "width", "sigma", "ratio", "sign"),
    [
        ("midget-off", 5, 0.8, 6.7, -1),
        ("midget-on", 11, 1.04, 6.7, 1),
        ("parasol-off", 61, 8, 4.8, -1),
        ("parasol-on", 243, 10.4, 4.8, 1),
    ],
)
def test_cells_filter_as_their_two_dimensional_definition(name, width, sigma, ratio, sign):
    y, x = np.indices((width, width)) - width // 2
    centre, surround = (np.exp(-(x**2 + y**2) / (2 * s**2)) for s in (sigma, sigma * ratio))
    kernel = sign * (centre / centre.sum() - surround / surround.sum())
    kernel /= np.linalg.norm(kernel)
    np.testing.assert_allclose(retina.CELLS[name].kernel, kernel, atol=1e-12)

    image = np.random.default_rng(0).random((20, 33))
    expected = fftconvolve(np.pad(image, width // 2, mode="edge"), kernel, "valid")
    np.testing.assert_allclose(retina.ganglion_responses(image, cells=name)[0], expected, atol=1e-4)


@given(pictures, st.sampled_from([0, 0.05, 0.5]))
def test_the_rank_code_equals_a_plain_sort(image, floor):
    responses = retina.ganglion_responses(image, cells=["midget-off", "midget-on"])
    least = max(np.float32(floor) * responses.max(), np.float32(1e-4))
    firing = sorted((-value, k) for k, value in enumerate(responses.ravel()) if value >= least)
    order = [k for _, k in firing[: image.size]]
    expected = np.zeros(image.size)
    for rank, k in reversed(list(enumerate(order))):
        expected[k % image.size] = 1 - rank / len(order)

    code = retina.rank_order(responses, floor=floor)
    assert code.order.tolist() == order
    np.testing.assert_allclose(retina.rank_image(code).ravel(), expected, atol=1e-6)


def test_ties_fire_by_cell_type_then_row_then_column():
    responses = np.zeros((2, 2, 2))
    responses[1, 0, 0] = responses[0, 1, 0] = responses[0, 0, 1] = 1
    assert retina.rank_order(responses).order.tolist() == [1, 2, 4]


def test_combination_is_the_pixelwise_maximum():
    assert retina.combine(np.array([[[1, -2]], [[0, -1]]])).tolist() == [[1, -1]]


@given(st.integers(0, 255))
def test_a_flat_image_gives_no_spikes(level):
    images = np.full((1, 9, 9), level, np.uint8)
    for encoder in (RankOrder(retina.CELLS), DoG(retina.CELLS)):
        assert not encoder(images).any()


def test_an_images_code_does_not_depend_on_its_batch(digits):
    images, encoder = digits[1].images[:300], RankOrder(["midget-on", "parasol-off"])
    np.testing.assert_array_equal(encoder(images)[[7, 299]], encoder(images[[7, 299]]))


def test_the_code_ignores_contrast_and_brightness():
    image = np.random.default_rng(0).random((1, 12, 12))
    np.testing.assert_allclose(RankOrder()(image), RankOrder()(0.3 + image / 4), atol=0.02)


def test_mistakes_are_named():
    with pytest.raises(FovealError, match="did you mean 'midget-off'"):
        RankOrder(["midgt-off"])
    with pytest.raises(FovealError, match="uint8 or float"):
        retina.ganglion_responses(np.zeros((3, 3), int))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e38, 1e300])
@pytest.mark.parametrize(
    "function",
    [retina.deskew, retina.focal, retina.ganglion_responses, retina.prewitt_edges, RankOrder()],
)
def test_a_pixel_that_is_no_ordinary_number_is_refused(function, bad):
    images = np.random.default_rng(0).random((2, 9, 9))
    images[1, 4, 4] = bad
    with pytest.raises(FovealError, match="NaN, infinite or beyond"):
        function(images)
    with pytest.raises(FovealError, match=r"\(2, 0, 9\)"):
        function(images[:, :0])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: retina.rank_order(np.full((1, 3, 3), np.nan)), "NaN"),
        (lambda: retina.rank_order(np.ones((3, 3))), "cell types, rows, columns"),
        (lambda: retina.rank_order(np.ones((1, 3, 3)), floor=np.nan), "floor must be"),
        (lambda: retina.focal(np.eye(9), floor=np.nan), "floor must be"),
        (lambda: retina.RankCode(np.array([9]), np.ones(1), (1, 3, 3)), "within its shape"),
        (lambda: retina.RankCode(np.array([-1, 2]), np.ones(2), (1, 3, 3)), "only after"),
        (lambda: retina.RankCode(np.array([0.5]), np.ones(1), (1, 3, 3)), "whole numbers"),
    ],
)
def test_what_the_kernels_assume_is_checked(action, message):
    with pytest.raises(FovealError, match=message):
        action()


@pytest.mark.parametrize(
    ("cell", "centre", "surround"),
    [
        ("red-green", (1, 0, 0), (0, 1, 0)),
        ("yellow-blue", (0.5, 0.5, 0), (0, 0, 1)),
        (GanglionCell(7, 1.0, 2.5, "off", (0, 0, 1), (1, 1, 0)), (0, 0, -1), (-1, -1, 0)),
    ],
)
def test_opponent_cells_filter_as_their_definition(cell, centre, surround):
    width, sigma, ratio = (3, 0.5, 1) if isinstance(cell, str) else (7, 1.0, 2.5)
    y, x = np.indices((width, width, 1))[:2] - width // 2
    inner, outer = (np.exp(-(x**2 + y**2) / (2 * s**2)) for s in (sigma, sigma * ratio))
    kernel = inner / inner.sum() * centre - outer / outer.sum() * surround
    image = np.random.default_rng(0).random((9, 14, 3))
    padded = np.pad(image, [(width // 2,) * 2] * 2 + [(0, 0)], mode="edge")
    expected = correlate(padded, kernel / np.linalg.norm(kernel), "valid")[..., 0]
    responses = retina.ganglion_responses(image, cells=cell, colour=True)
    np.testing.assert_allclose(responses[0], expected, atol=1e-5)


@pytest.mark.parametrize("encoder", [DoG(), RankOrder(), FoCal()])
def test_colour_adds_four_channels_that_are_silent_on_grey(encoder, digits):
    grey = digits[1].images[:5]
    encoded = encoder(np.stack([grey] * 3, axis=-1))
    np.testing.assert_allclose(encoded[..., :1], encoder(grey), atol=1e-5)
    assert (encoded.shape[3], encoded[..., 1:].any()) == (5, False)

    names = encoder.channel_names((4, 4, 3))
    for colour, cell in {(255, 0, 0): "red-green", (0, 0, 255): "blue-yellow"}.items():
        field = encoder(np.full((1, 4, 4, 3), colour, np.uint8))
        assert names[field.sum(axis=(0, 1, 2)).argmax()] == cell
