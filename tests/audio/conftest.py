import pytest
import soxr

from tests.audio.encoding import SR


@pytest.fixture(scope="session")
def stereo(sources):
    """Four seconds at 48 kHz, with one speaker in each channel."""
    return 2 * soxr.resample(sources.T, 8000, SR).T
