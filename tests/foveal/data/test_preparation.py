import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw
from scipy import ndimage

import foveal
from foveal.data import morphology
from foveal.data.pictures import resize
from foveal.data.preparation import choose_preparation, is_prepared, prepare_digit
from tests.photos import PAPERS, photograph

CASES = Path(__file__).with_name("cases")


def test_photographs_of_digits(digits):
    test, model = digits[1].limit(30), foveal.load("digits")
    photos = [photograph(image, seed, PAPERS[seed % 3]) for seed, image in enumerate(test.images)]
    images = model.prepare(foveal.read_picture(io.BytesIO(photo)) for photo in photos)
    answers = model.classify(images)
    assert np.sum(answers.correct(test.labels) & ~answers.rejected) >= 27
    assert np.mean([is_prepared(image) for image in images]) > 0.9


def test_blank_pages_are_rejected():
    model = foveal.load("digits")
    pages = [foveal.read_picture(io.BytesIO(photograph(None, k, PAPERS[k % 3]))) for k in range(12)]
    pages += [np.full(shape, level, np.uint8) for shape, level in (((1, 1), 0), ((3, 900), 255))]
    assert model.classify(model.prepare(pages)).rejected.all()


@pytest.mark.parametrize("side", [28, 40, 300])
@pytest.mark.parametrize("invert", [False, True])
def test_scans_of_any_size_and_contrast(digits, side, invert):
    for image in digits[1].images[:6]:
        scan = resize(255 - image if invert else image, (side, side))
        assert np.corrcoef(prepare_digit(scan).ravel(), image.ravel())[0, 1] > 0.65


def test_a_straight_one_is_not_taken_for_ruling():
    page = Image.new("L", (300, 400), 240)
    for y in range(10, 400, 40):
        ImageDraw.Draw(page).line([(0, y), (300, y + 9)], 190, 2)
    ImageDraw.Draw(page).line([(150, 50), (150, 350)], 30, 4)
    rows, columns = np.nonzero(prepare_digit(np.asarray(page)) > 100)
    assert (np.ptp(rows), np.ptp(columns) < 4) == (19, True)


def test_only_models_of_centred_figures_prepare_digits(digits):
    images = digits[0].images
    assert choose_preparation(images) == "digit"
    assert choose_preparation(np.roll(images, 4, axis=2)) == "resize"
    assert choose_preparation(255 - images) == "resize"


@pytest.mark.parametrize("invert", [False, True])
def test_pictures_that_were_once_misread(invert):
    model, paths = foveal.load("digits"), sorted(CASES.glob("*/*.[jp][pn]g"))
    pictures = [foveal.read_picture(path) ^ np.uint8(255 * invert) for path in paths]
    answers = [a.reason or str(a.label) for a in model.classify(model.prepare(pictures))]
    expected = ["several marks" if "several" in p.parent.name else p.name[0] for p in paths]
    assert (len(paths), answers) == (18, expected)


def tightly_cropped(image):
    rows, columns = np.nonzero(image > 25)
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


@pytest.mark.parametrize("scale", [1, 6])
@pytest.mark.parametrize("invert", [False, True])
def test_the_answer_does_not_depend_on_the_margin(digits, scale, invert):
    model, test = foveal.load("digits"), digits[1][digits[1].labels != 1].limit(100)
    crops = [resize(c, np.multiply(c.shape, scale)) for c in map(tightly_cropped, test.images)]
    for margin in (0, 1, 30):
        pictures = [np.pad(crop, margin * scale) ^ np.uint8(255 * invert) for crop in crops]
        answers = model.classify(model.prepare(pictures))
        assert np.sum(answers.correct(test.labels) & ~answers.rejected) >= 97


def drawing(*strokes):
    page = Image.new("L", (300, 300), 230)
    for stroke in strokes:
        ImageDraw.Draw(page).line(stroke, 40, 7, joint="curve")
    return np.asarray(page)


def test_separate_strokes_and_specks_are_one_digit_but_two_digits_are_not():
    four = [(130, 60), (100, 160), (170, 160)], [(182, 70), (182, 240)]
    specks = [(30, 30), (36, 30)], [(260, 200), (266, 203)]
    eleven = [(120, 70), (115, 230)], [(180, 75), (176, 235)]
    for name in ("digits", "digits-stdp"):
        model = foveal.load(name)
        images = model.prepare([drawing(*four), drawing(*four, *specks), drawing(*eleven)])
        answers = model.classify(list(images))
        assert answers.reasons.tolist() == ["", "", "several marks"]
        np.testing.assert_array_equal(images[0], images[1])
        assert model.score(images[2:], answers.labels[2:]) == 0
    assert foveal.load("digits").predict(images[0]) == 4


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_any_picture_can_be_prepared(picture):
    image = prepare_digit(picture)
    assert (image.shape, image.dtype) == ((28, 28), np.uint8)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12)), st.integers(0, 9))
def test_morphology_equals_scipys(image, reach):
    size, inner = 2 * reach + 1, tuple(slice(reach, reach + side) for side in image.shape)
    closing = ndimage.grey_closing(np.pad(image, reach, "edge"), size, mode="nearest")[inner]
    np.testing.assert_array_equal(morphology.closed(image, size), closing)
    for ours, theirs in (
        (morphology.dilated, ndimage.maximum_filter),
        (morphology.eroded, ndimage.minimum_filter),
    ):
        np.testing.assert_array_equal(ours(image, size), theirs(image, size, mode="nearest"))


@pytest.mark.parametrize("invert", [False, True])
def test_the_border_of_a_canvas_is_not_ink(digits, invert):
    canvas = np.pad(resize(digits[1].images[0], (200, 200)), 20) ^ np.uint8(255 * invert)
    framed = np.pad(canvas, 3, constant_values=255 - canvas[0, 0])
    np.testing.assert_allclose(prepare_digit(framed).astype(int), prepare_digit(canvas), atol=20)
