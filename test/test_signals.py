import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.testing import assert_close

from rog_models.signals import dilated, interpolated, smoothed


@pytest.fixture(params=[(1,), (2, 3), (40,), (57, 4, 3)], ids=str)
def signal(request):
    torch.manual_seed(0)
    return torch.randn(request.param)


@pytest.mark.parametrize("sigma", [0.56, 3, 14])
def test_smoothing_agrees_with_scipy(signal, sigma):
    expected = ndimage.gaussian_filter1d(signal.numpy(), sigma, axis=0, mode="nearest", truncate=3)
    assert_close(smoothed(signal, sigma).numpy(), expected)


def test_widening_agrees_with_scipy(signal):
    assert np.array_equal(dilated(signal, 3), ndimage.maximum_filter1d(signal.numpy(), 7, axis=0, mode="nearest"))


def test_the_spline_meets_every_frame_and_holds_the_ends(signal):
    frames = torch.arange(-3, len(signal) + 3)
    assert_close(interpolated(signal, frames.float()), signal[frames.clamp(0, len(signal) - 1)])


def test_the_spline_is_exact_for_a_parabola():
    at = torch.linspace(1, 8, 30)
    assert_close(interpolated(torch.arange(10.0) ** 2, at), at**2)
