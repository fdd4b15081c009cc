import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitid.workers.vision.silhouette.period import autocorrelation
from gaitid.workers.vision.silhouette.spectrum import SlidingDft, paper_amplitudes
from gaitid.workers.vision.silhouette.volume import align, pack, unpack

seeds = st.integers(0, 2**32 - 1)


def random_images(seed, count):
    return (np.random.default_rng(seed).random((count, 64, 44)) < 0.4).astype(np.uint8)


@given(seeds)
def test_packing_loses_nothing(seed):
    images = random_images(seed, 3)
    assert np.array_equal(unpack(pack(images)), images)


@given(seeds, st.integers(1, 3))
def test_align_scales_a_symmetric_shape_and_centres_it(seed, zoom):
    half = random_images(seed, 1)[0, :, :10]
    shape = np.hstack([half, half[:, ::-1]])
    assert np.array_equal(
        unpack(align(np.kron(shape, np.ones((zoom, zoom), np.uint8)))), np.pad(shape, [(0, 0), (12, 12)])
    )


@given(seeds, st.integers(1, 150), st.integers(1, 150))
def test_align_takes_any_size(seed, height, width):
    mask = (np.random.default_rng(seed).random((height, width)) < 0.5).astype(np.uint8)
    assert align(mask).shape == (44,)
    assert not align(0 * mask).any()


@given(seeds, st.integers(5, 30))
def test_autocorrelation_is_the_papers(seed, count):
    g = random_images(seed, count).astype(float)
    expected = [
        (g[: count - n] * g[n:]).sum() / np.sqrt(g[: count - n].sum() * g[n:].sum()) for n in range(5)
    ]
    assert autocorrelation(pack(g.astype(np.uint8)), np.arange(count) / 30, 1 / 30, 4) == pytest.approx(
        expected
    )


@given(seeds, st.integers(9, 40), st.integers(0, 30))
def test_sliding_dft_has_the_amplitudes_of_the_fft(seed, period, slides):
    images = random_images(seed, period + slides)
    volume, times_s = pack(images), np.arange(len(images)) / 30
    dft = SlidingDft(period / 30, volume[:period], times_s[:period])
    for count in range(period + 1, len(images) + 1):
        dft.slide(volume[:count], times_s[:count])
    expected = np.abs(np.fft.fft(images[-period:], axis=0)[:5]) / period
    assert np.abs(np.abs(dft.spectrum(1 / 30)) - expected).max() < 1e-4


@given(seeds, st.floats(0.7, 1.8))
def test_sliding_equals_starting_afresh_with_uneven_times(seed, period_s):
    volume, times_s = (
        pack(random_images(seed, 40)),
        np.cumsum(np.random.default_rng(seed).uniform(0.02, 0.2, 40)),
    )
    dft = SlidingDft(period_s, volume[:5], times_s[:5])
    for count in range(6, 41):
        dft.slide(volume[:count], times_s[:count])
    assert np.abs(dft.spectrum(0.1) - SlidingDft(period_s, volume, times_s).spectrum(0.1)).max() < 1e-4


def test_a_still_shape_has_only_a_mean():
    volume = pack(np.ones((10, 64, 44), np.uint8))
    amplitudes = paper_amplitudes(SlidingDft(1.03, volume, np.arange(10) / 8.6).spectrum(1 / 8.6))
    assert amplitudes.shape == (3, 30, 20)
    assert np.allclose(amplitudes[0], 1, atol=1e-4) and np.allclose(amplitudes[1:], 0, atol=1e-4)
