"""The speaker model, and its file: an ``.npz`` of plain arrays (docs/model-format.md)."""

import math
import tokenize
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaomix.arrays import Floats
from gaomix.audio.atomic import PathLike, write_atomically
from gaomix.dsp.resampling import NARROWBAND_RATE
from gaomix.dsp.stft import StftConfig
from gaomix.errors import InputError
from gaomix.parallel import limit_blas_threads
from gaomix.separators.hmm.codebook import Codebook, SpeakerHmm, StftResolution
from gaomix.separators.neural.speaker_network import EMBEDDING_WIDTH

FORMAT_VERSION = 2
MIN_TRAINING_SECONDS = 5
MAX_RESOLUTIONS, MAX_WINDOW = 4, 2048
MAX_STATES = {"level": 128, "coarse": 256, "fine": 4096}


@dataclass(frozen=True, repr=False, eq=False)
class TalkerModel:
    """What `train` learns of one speaker, from ``seconds`` of speech.

    ``embedding`` serves the neural method and ``hmm`` the thesis' method. A model from a format 1
    file has no embedding, and is saved as format 1 again.
    """

    hmm: SpeakerHmm
    seconds: float
    embedding: Floats | None

    def __repr__(self) -> str:
        states = " + ".join(str(len(x.fine.centroids)) for x in self.hmm.resolutions)
        return f"<TalkerModel: {states} states from {self.seconds:.0f} s of speech>"

    def save(self, path: PathLike) -> None:
        """Write the model to ``path``. An existing file is replaced only by a complete one."""
        arrays: dict[str, Any] = {
            "format_version": 1,
            "sample_rate": NARROWBAND_RATE,
            "seconds": self.seconds,
            "window_lengths": [stft.window_length for stft in self.hmm.stfts],
            "hops": [stft.hop_length for stft in self.hmm.stfts],
        }
        if self.embedding is not None:
            arrays |= {"format_version": FORMAT_VERSION, "embedding": self.embedding}
        codebooks = {"level0": self.hmm.level}
        for index, (coarse, fine) in enumerate(self.hmm.resolutions):
            codebooks |= {f"coarse{index}": coarse, f"fine{index}": fine}
        for name, codebook in codebooks.items():
            arrays |= {f"{name}_centres": codebook.centroids, f"{name}_counts": codebook.counts}
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez_compressed(file, **arrays)


def load_model(path: PathLike) -> TalkerModel:
    """Read a model file. Nothing in it is trusted: sizes are checked before any array is read."""
    try:
        with zipfile.ZipFile(path) as archive, limit_blas_threads():
            return _read_model(archive)
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),  # from the archive
        *(ValueError, SyntaxError, tokenize.TokenError),  # from an array's header
    ) as error:
        raise InputError(f"{path} is not a gaomix model, or is damaged") from error


def _read_model(archive: zipfile.ZipFile) -> TalkerModel:
    version = _read_array(archive, "format_version", "iu", ())
    if version > FORMAT_VERSION:
        raise InputError(
            f"has model format {version}, newer than this release's {FORMAT_VERSION}: "
            "upgrade gaomix"
        )
    _expect(version >= 1, f"format_version is {version}")
    _expect(
        _read_array(archive, "sample_rate", "iu", ()) == NARROWBAND_RATE,
        f"sample_rate is not {NARROWBAND_RATE}",
    )
    lengths = _read_array(archive, "window_lengths", "iu", (MAX_RESOLUTIONS,)).tolist()
    hops = _read_array(archive, "hops", "iu", (MAX_RESOLUTIONS,)).tolist()
    _expect(len(hops) == len(lengths), "hops and window_lengths differ in number")
    for length, hop in zip(lengths, hops, strict=True):
        usable = 256 <= length <= MAX_WINDOW and length % 2 == 0 and 128 <= hop <= length // 2
        _expect(usable, f"window {length} with hop {hop} cannot be used")

    def read_codebook(kind: str, index: int) -> Codebook:
        name, stft, limit = (
            f"{kind}{index}",
            StftConfig(lengths[index], hops[index]),
            MAX_STATES[kind],
        )
        centroids = _read_array(archive, f"{name}_centres", "f", (limit, stft.bin_count))
        counts = _read_array(archive, f"{name}_counts", "iu", (limit, limit))
        fits = centroids.shape[1] == stft.bin_count and counts.shape == (len(centroids),) * 2
        _expect(fits, f"the shapes of {name}_centres and {name}_counts do not fit")
        _expect(1e-3 < centroids.max() < 1e3, f"{name}_centres is out of range")
        return Codebook(stft, centroids.astype(np.float32), counts.astype(np.uint32))

    resolutions = tuple(
        StftResolution(read_codebook("coarse", index), read_codebook("fine", index))
        for index in range(len(lengths))
    )
    hmm = SpeakerHmm(read_codebook("level", 0), resolutions)
    seconds = float(_read_array(archive, "seconds", "f", ()))
    return TalkerModel(hmm, seconds, _read_embedding(archive) if version >= 2 else None)


def _read_embedding(archive: zipfile.ZipFile) -> Floats:
    embedding = _read_array(archive, "embedding", "f", (EMBEDDING_WIDTH,), minimum=-1)
    is_valid = len(embedding) == EMBEDDING_WIDTH and abs(math.hypot(*embedding) - 1) < 1e-3
    _expect(is_valid, f"embedding is not a unit vector of {EMBEDDING_WIDTH} values")
    return embedding.astype(np.float32)


def _read_array(
    archive: zipfile.ZipFile, name: str, kinds: str, max_shape: tuple[int, ...], minimum: float = 0
) -> NDArray[Any]:
    """Read an array of finite values, if its header shows an allowed type and size."""
    _expect(f"{name}.npy" in archive.namelist(), f"it has no {name}")
    with archive.open(f"{name}.npy") as file:
        _expect(np.lib.format.read_magic(file) == (1, 0), f"{name} has an unknown header")
        shape, transposed, dtype = np.lib.format.read_array_header_1_0(file)
        _expect(dtype.kind in kinds, f"{name} has the type {dtype}")
        within = len(shape) == len(max_shape) and all(
            0 < size <= limit for size, limit in zip(shape, max_shape, strict=True)
        )
        _expect(within, f"{name} has the shape {shape}; the limit is {max_shape}")
        data = file.read(math.prod(shape) * dtype.itemsize + 1)  # to the end, for the checksum
    array = np.frombuffer(data, dtype).reshape(shape, order="F" if transposed else "C")
    _expect(
        np.isfinite(array).all() and array.min() >= minimum,
        f"{name} is below {minimum} or not finite",
    )
    return array


def _expect(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(f"is not a gaomix model, or is damaged: {problem}")
