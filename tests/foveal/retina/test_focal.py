import nengo
import numpy as np
import pytest
from skimage.data import camera

import foveal
from foveal import retina
from foveal.data.pictures import resize
from tests.oracles import plain_focal


@pytest.mark.parametrize(
    ("shape", "cells"),
    [
        ((13, 22), tuple(retina.CELLS)),
        ((9, 70), ("midget-on", "parasol-off")),
        ((20, 7), ("midget-off",)),
    ],
)
def test_focal_equals_subtracting_and_filtering_again(shape, cells):
    image = resize(camera(), shape) / 255
    code = retina.focal(image, cells=cells, keep=0.2)
    order, values, energies = plain_focal(image, cells, int(code.count))
    assert code.count == round(0.2 * retina.count_cells(shape, cells))
    assert code.order.tolist() == order
    np.testing.assert_allclose(code.values, values, atol=1e-4)
    np.testing.assert_allclose(-np.diff(energies), code.values**2, atol=1e-3)


def test_focal_in_a_batch_and_on_a_flat_image(digits):
    images = np.concatenate([digits[0].images[:3], np.full((1, 28, 28), 77, np.uint8)])
    code = retina.focal(images)
    np.testing.assert_array_equal(code.order[1], retina.focal(images[1]).order)
    assert code.count.tolist() == [506, 506, 506, 0]
    assert np.any(np.diff(code.values[0]) > 0)  # rank is the order of firing, not of value


def test_reconstruction_is_the_sum_of_the_fired_kernels():
    code = retina.RankCode(np.array([11 * 11 + 60, 60, -1]), np.array([2.0, 0.5, 0]), (2, 11, 11))
    cells = ("midget-off", "midget-on")
    off, on = np.pad(retina.CELLS[cells[0]].kernel, 3), retina.CELLS[cells[1]].kernel
    np.testing.assert_allclose(retina.reconstruct(code, cells=cells), 2 * on + off / 2, atol=1e-6)
    by_rank = retina.reconstruct(code, cells=cells, table=np.array([3.0]))
    np.testing.assert_allclose(by_rank, 3 * on, atol=1e-6)
    np.testing.assert_allclose(retina.reconstruct(code.first(0.5), cells=cells), 2 * on, atol=1e-6)


def test_focal_reconstructs_far_better_than_the_plain_code_even_by_rank_alone():
    image = resize(camera(), (96, 128))
    code, plain = (
        retina.focal(image, keep=0.1),
        retina.rank_order(retina.ganglion_responses(image), floor=0),
    )
    table = retina.rank_table(retina.focal(np.stack([image[::-1], 255 - image]), keep=0.1))
    psnr = [
        retina.quality(image, retina.reconstruct(each, table=weights, like=image))[0]
        for each, weights in (
            (code, None),
            (code, table),
            (plain.first(code.count / plain.count), None),
        )
    ]
    assert psnr[0] > psnr[1] > psnr[2] + 5


def test_the_code_as_events_and_as_a_nengo_input(digits):
    responses = retina.ganglion_responses(digits[0].images[0], cells="midget-off,midget-on")
    code = retina.rank_order(responses)
    events = code.events()
    assert events["rank"].tolist() == list(range(code.count))
    fired = responses[events["cell_type"], events["row"], events["column"]]
    np.testing.assert_array_equal(fired, code.values)

    with nengo.Network() as network:
        probe = nengo.Probe(nengo.Node(foveal.RankSpikes(code, duration=0.02)))
    with nengo.Simulator(network, progress_bar=False) as simulator:
        simulator.run(0.03)
    spikes = simulator.data[probe] * 0.001
    assert (spikes.sum(), spikes.sum(axis=0).max()) == (code.count, 1)
    times = spikes.argmax(axis=0)[code.order]
    assert (times[0], times[-1], np.all(np.diff(times) >= 0)) == (0, 19, True)


def test_deskewing_stands_a_slanted_stroke_upright():
    image = np.zeros((28, 28))
    for row in range(4, 20):
        image[row, 20 - row // 2 : 23 - row // 2] = 1
    upright = retina.deskew(image)
    assert upright[:, 12:17].sum() == pytest.approx(image.sum(), rel=0.01)
    assert not retina.deskew(np.zeros((2, 5, 5))).any()


def test_each_orientation_of_a_bank_prefers_its_own_edge():
    y, x = np.indices((15, 15)) - 7
    for k in range(12):
        ramp = 0.5 - 0.03 * (x * np.cos(np.pi * k / 6) + y * np.sin(np.pi * k / 6))
        assert retina.prewitt_edges(ramp, orientations=6)[7, 7].argmax() == k
