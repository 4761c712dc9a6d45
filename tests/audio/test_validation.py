import numpy as np
import pytest

from gaomix import InputError
from gaomix.audio.validation import validate_signal


@pytest.mark.parametrize(
    "samples",
    [
        np.int8([-128, 0, 64]),
        np.uint8([0, 128, 192]),
        np.array([-32768, 0, 16384], ">i2"),
        np.uint16([0, 32768, 49152]),
        np.int32([-(2**31), 0, 2**30]),
    ],
    ids=lambda samples: str(samples.dtype),
)
def test_integers_are_pcm(samples):
    assert validate_signal(samples, 8000, "mixture").tolist() == [[-1, 0, 0.5]]


def test_64_bit_integers_are_refused():
    with pytest.raises(InputError, match="mixture has dtype int64, which has no PCM full scale"):
        validate_signal([1, 2, 3], 8000, "mixture")
