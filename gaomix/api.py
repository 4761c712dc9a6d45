"""Train a speaker model, and separate a mixture that is held in memory."""

import dataclasses
import hashlib
import numbers
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaomix.arrays import Floats
from gaomix.audio.validation import validate_rate, validate_signal
from gaomix.dsp.channels import extract_principal_component
from gaomix.dsp.levels import extract_speech, normalize_power
from gaomix.dsp.resampling import WIDEBAND_RATE, resample
from gaomix.errors import InputError, TooLittleSpeechError
from gaomix.separators.base import Separation, Separator, run_separator
from gaomix.separators.hmm.decoder import Tuning
from gaomix.separators.hmm.estimator import Estimator
from gaomix.separators.hmm.separator import HmmSeparator
from gaomix.separators.hmm.training import train_hmm
from gaomix.separators.neural.enrollment import embed_codebook, embed_speech
from gaomix.separators.neural.separator import NeuralSeparator
from gaomix.speaker_model import MIN_TRAINING_SECONDS, TalkerModel

type SpeakerCount = int | tuple[int, int]


def train(
    signals: Iterable[ArrayLike], sr: int, *, seed: int = 0, progress: bool | None = None
) -> TalkerModel:
    """Learn one speaker from recordings of that speaker alone.

    ``signals`` are ``(samples,)`` or ``(channels, samples)`` arrays at the rate ``sr``, at any
    levels; a single such array is one recording. Five seconds in all are enough for the neural
    method; the HMM does well with several minutes. The same signals and ``seed`` give the same
    model. ``progress`` shows a bar for long work: by default on a terminal or in Jupyter.
    """
    sr = validate_rate(sr)
    if isinstance(signals, np.ndarray) and signals.dtype != object and signals.ndim < 3:
        signals = [signals]
    if isinstance(signals, str) or not isinstance(signals, Iterable):
        raise InputError("signals must be a list of arrays; gaomix.read_audio reads a file")
    recordings = [
        prepare_recording(signal, sr, f"signals[{n}]") for n, signal in enumerate(signals)
    ]
    return build_model(recordings, "signals", seed=seed, progress=progress)


class TrainingRecording(NamedTuple):
    """A recording's speech (mono, at 16 kHz, of unit power), and its duration with pauses."""

    speech: Floats
    seconds: float


def prepare_recording(signal: ArrayLike, sr: int, name: str) -> TrainingRecording:
    """Validate a recording, and extract its speech."""
    channels = validate_signal(signal, sr, name)
    if (channels == channels[:, :1]).all():
        raise InputError(f"{name} is silent")
    mono = extract_principal_component(normalize_power(channels))
    speech = extract_speech(resample(mono, sr, WIDEBAND_RATE), WIDEBAND_RATE)
    return TrainingRecording(speech, len(mono) / sr)


def build_model(
    recordings: Sequence[TrainingRecording], name: str, *, seed: int, progress: bool | None
) -> TalkerModel:
    """Learn a model from the results of `prepare_recording`."""
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more; got {seed!r}")
    speech = [recording.speech for recording in recordings]
    seconds, duration = sum(map(len, speech)) / WIDEBAND_RATE, sum(x.seconds for x in recordings)
    if round(duration, 3) < MIN_TRAINING_SECONDS or seconds < MIN_TRAINING_SECONDS / 2:
        raise TooLittleSpeechError(
            f"{name}: {seconds:.1f} s of speech is too little; "
            f"training needs at least {MIN_TRAINING_SECONDS} s, no more than half of it pauses"
        )
    hmm = train_hmm(speech, WIDEBAND_RATE, seed=seed, progress=progress)
    return TalkerModel(hmm, seconds, embed_speech(speech))


def separate(
    mixture: ArrayLike,
    sr: int,
    model_a: TalkerModel | None = None,
    model_b: TalkerModel | None = None,
    *more_models: TalkerModel,
    speaker_count: SpeakerCount | None = None,
    method: str | None = None,
    ssr_db: float | None = None,
    estimator: str | Estimator | None = None,
    tuning: Tuning | None = None,
    progress: bool | None = None,
) -> Separation:
    """Separate the speakers of a ``(samples,)`` or ``(channels, samples)`` mixture at ``sr`` Hz.

    Models come first, in their order; one that matches nobody gets silence and a warning. The other
    speakers follow in order of first appearance. A mixture without speech has no other speakers.
    ``speaker_count`` is the number of sources, from 1 to 20, or a ``(minimum, maximum)`` tuple. If
    it equals the number of models, anybody else goes to the background.

    ``method`` is "neural" or "hmm". The default is "neural", unless ``ssr_db``, ``estimator`` or
    ``tuning`` is given. Those belong to the HMM, which needs exactly two models: ``ssr_db`` fixes
    the level ratio, and ``estimator`` is "optimum" (the default), "quadratic", "mixmax", or any
    function ``f(a, b)`` of two magnitudes.

    ``progress`` is as for `train`. The outputs are float32 for a float32 mixture and otherwise
    float64, on the mixture's scale. Integer samples are PCM, and their full scale becomes 1.
    """
    names = ["model_a", "model_b", *(f"more_models[{n}]" for n in range(len(more_models)))]
    models = [model_a, model_b, *more_models]
    while models and models[-1] is None:
        models.pop()
    for name, model in zip(names, models, strict=False):
        if not isinstance(model, TalkerModel):
            raise InputError(
                f"{name} must come from train or load_model; got {type(model).__name__}"
            )
    named_models = [(name, model) for name, model in zip(names, models, strict=False) if model]
    validate_distinct_models(named_models)
    options = Options(speaker_count, method, ssr_db, estimator, tuning)
    separator = options.build_separator([model for _, model in named_models])
    result = run_separator(separator, mixture, sr, progress=progress)
    for name, source in zip(names[: len(models)], result.sources, strict=False):
        if not source.any():
            warnings.warn(f"{name} matches no speaker, so its output is silent", stacklevel=2)
    return result if ssr_db is None else dataclasses.replace(result, ssr_db=float(ssr_db))


def compute_model_digest(model: TalkerModel) -> str:
    """Return a SHA-256 digest of what a model has learned, which any copy of it shares."""
    digest = hashlib.sha256()
    for resolution in model.hmm.resolutions:
        digest.update(resolution.fine.centroids.astype("<f4").tobytes())
    return digest.hexdigest()


def validate_distinct_models(named_models: Iterable[tuple[str, TalkerModel | Floats]]) -> None:
    """Refuse a model or embedding that is given twice, which would divide one speaker in two."""
    names: dict[str | bytes, str] = {}
    for name, model in named_models:
        keys: list[str | bytes] = []
        if isinstance(model, TalkerModel):
            keys.append(compute_model_digest(model))
        # Models of the same speech with different seeds share their embedding.
        embedding = model.embedding if isinstance(model, TalkerModel) else model
        if embedding is not None:
            keys.append(embedding.astype("<f4").tobytes())
        for key in keys:
            if key in names:
                raise InputError(
                    f"{names[key]} and {name} are the same model; each speaker needs their own"
                )
            names[key] = name


@dataclasses.dataclass(frozen=True)
class Options:
    """The options that `separate` and `separate_file` share, from which the method follows."""

    speaker_count: SpeakerCount | None = None
    method: str | None = None
    ssr_db: float | None = None
    estimator: str | Estimator | None = None
    tuning: Tuning | None = None

    def _get_hmm_options(self) -> dict[str, Any]:
        options = {"ssr_db": self.ssr_db, "estimator": self.estimator, "tuning": self.tuning}
        return {name: value for name, value in options.items() if value is not None}

    def select_method(self) -> str:
        """Return "neural" or "hmm"."""
        hmm_options = self._get_hmm_options()
        if self.method not in (None, "neural", "hmm"):
            raise InputError(f'method must be "neural" or "hmm"; got {self.method!r}')
        if self.method == "neural" and hmm_options:
            raise InputError(f"the neural method takes no {' or '.join(hmm_options)}; the HMM does")
        return self.method or ("hmm" if hmm_options else "neural")

    def build_separator(
        self, models: Sequence[TalkerModel | Floats], spool_directory: str | None = None
    ) -> Separator:
        """Return the separator for these options. The neural method also takes embeddings."""
        if self.select_method() == "neural":
            embeddings = [_get_embedding(model) for model in models]
            return NeuralSeparator(embeddings, self.speaker_count, spool_directory)
        hmm_options = self._get_hmm_options()
        hmms = [model.hmm for model in models if isinstance(model, TalkerModel)]
        if len(hmms) != 2:
            cause = "" if self.method else f"{next(iter(hmm_options))} selects the HMM, and "
            raise InputError(f"{cause}the HMM needs exactly two models; got {len(hmms)}")
        if self.speaker_count not in (None, 2, (2, 2)):
            raise InputError(
                f"the HMM separates two speakers; got speaker_count={self.speaker_count!r}"
            )
        return HmmSeparator(hmms[0], hmms[1], **hmm_options)


def _get_embedding(model: TalkerModel | Floats) -> Floats:
    if not isinstance(model, TalkerModel):
        return model
    if model.embedding is None:
        return embed_codebook(model.hmm.resolutions[0].fine)
    return model.embedding
