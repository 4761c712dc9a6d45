"""Score estimates against references under the best permutation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from fast_bss_eval.numpy import sdr_loss

from gaomix.arrays import Floats
from gaomix.audio.reading import Audio
from gaomix.dsp.resampling import resample
from gaomix.errors import InputError
from gaomix.parallel import map_in_threads
from gaomix.scoring.metrics import MAX_RATIO_DB, compute_si_sdr, compute_stoi, match_estimates

METRIC_NAMES = ("si_sdr_db", "si_sdr_improvement_db", "sdr_db", "stoi")
_MAX_SAMPLE_COUNT = 1 << 26  # of one signal, in all channels; SDR takes its whole FFT
_MIN_SECONDS = 0.25
_LENGTH_TOLERANCE_SECONDS = 0.1  # a lossy codec's padding
_SDR_FILTER_LENGTH = 512  # as in BSS Eval


class SpeakerScore(NamedTuple):
    """The scores of one reference. A score that is undefined is NaN.

    If there are too few estimates, ``estimate`` is None and the mixture is scored in its place.
    """

    reference: str
    estimate: str | None
    si_sdr_db: float
    si_sdr_improvement_db: float
    sdr_db: float
    stoi: float


@dataclass(frozen=True)
class Evaluation:
    """The scores of each reference, in order, and ``notes`` on how the signals were matched."""

    speakers: list[SpeakerScore]
    unmatched_estimates: list[str]
    notes: list[str]

    @property
    def mean(self) -> dict[str, float]:
        """Each metric's mean over the references."""
        return {
            name: float(np.mean([getattr(score, name) for score in self.speakers]))
            for name in METRIC_NAMES
        }


def validate_scored_size(channel_count: int, seconds: float, sr: int, name: str) -> None:
    """Refuse a signal that is too long to score in memory."""
    if seconds > (max_seconds := _MAX_SAMPLE_COUNT / sr / channel_count):
        raise InputError(
            f"{name} lasts {seconds / 60:.1f} minutes; the limit for scoring is "
            f"{max_seconds / 60:.1f} minutes at {sr} Hz with {channel_count} channel(s)"
        )


def score_signals(
    references: Mapping[str, Audio], estimates: Mapping[str, Audio], mixture: Mapping[str, Audio]
) -> Evaluation:
    """Score ``(channels, samples)`` signals by name. ``mixture`` holds one signal or none."""
    notes: list[str] = []
    sr, (targets, outputs, mixtures) = _conform_signals([references, estimates, mixture], notes)
    for kind, group in (("reference", targets), ("mixture", mixtures)):
        for name, signal in group.items():
            if _is_silent(signal):
                raise InputError(f"the {kind} {name} is silent, so no score is defined")
    candidates = [name for name, signal in outputs.items() if not _is_silent(signal)]
    if not candidates:
        raise InputError(f"every estimate is silent: {', '.join(outputs)}")
    baseline = np.sum(list((mixtures or targets).values()), axis=0)
    has_baseline = bool(mixtures) or len(targets) > 1
    if not mixtures:
        notes.append(
            "No mixture was given, so the improvement is "
            + ("over the sum of the references" if has_baseline else "undefined")
        )

    pairs = match_estimates(
        (outputs[name].ravel() for name in candidates), (x.ravel() for x in targets.values())
    )
    matches = {list(targets)[x]: candidates[y] for x, y in pairs.items()}
    unmatched = [name for name in outputs if name not in matches.values()]
    notes += [f"{name} matches no reference, and is not scored" for name in unmatched]
    notes += [
        f"{name} has no estimate, so the mixture is scored in its place"
        for name in targets
        if name not in matches
    ]

    def score_reference(name: str) -> SpeakerScore:
        target = _flatten(targets[name])
        output = _flatten(outputs[matches[name]] if name in matches else baseline)
        si_sdr = _compute_limited_si_sdr(output, target)
        return SpeakerScore(
            name,
            matches.get(name),
            si_sdr,
            si_sdr - _compute_limited_si_sdr(_flatten(baseline), target)
            if has_baseline
            else math.nan,
            _compute_sdr(output, target),
            compute_stoi(output, target, sr),
        )

    # On a worker thread, so that a long FFT does not delay the handling of Ctrl-C.
    scores = list(map_in_threads(score_reference, targets, worker_count=1))
    notes += [f"{x.reference} has too little speech for STOI" for x in scores if math.isnan(x.stoi)]
    return Evaluation(scores, unmatched, notes)


def _conform_signals(
    groups: list[Mapping[str, Audio]], notes: list[str]
) -> tuple[int, list[dict[str, Floats]]]:
    """Give all signals one rate, length and channel count, those of the references in group 0.

    Each channel's DC offset is removed, since it is inaudible and would count as distortion.
    """
    sr = max(audio.sr for audio in groups[0].values())
    durations = {name: x.samples.shape[1] / x.sr for name, x in groups[0].items()}
    longest = max(durations, key=durations.__getitem__)
    seconds, length = durations[longest], round(durations[longest] * sr)
    if seconds < _MIN_SECONDS:
        raise InputError(f"{longest} lasts {seconds:.3f} s; scoring needs {_MIN_SECONDS} s")
    is_downmixed = len({len(x.samples) for group in groups for x in group.values()}) > 1
    if is_downmixed:
        notes.append("The channel counts differ, so all signals were mixed to mono")

    def conform_signal(name: str, audio: Audio) -> Floats:
        own_seconds = audio.samples.shape[1] / audio.sr
        if abs(own_seconds - seconds) > _LENGTH_TOLERANCE_SECONDS:
            raise InputError(
                f"{name} lasts {own_seconds:.2f} s and {longest} {seconds:.2f} s; "
                f"the lengths may differ by at most {_LENGTH_TOLERANCE_SECONDS} s"
            )
        validate_scored_size(len(audio.samples), seconds, sr, name)
        if _is_silent(audio.samples):  # subtracting the mean would leave its rounding error
            return np.zeros((1 if is_downmixed else len(audio.samples), length), np.float32)
        samples = audio.samples.astype(np.result_type(audio.samples, np.float32), copy=False)
        samples = samples - samples.mean(1, np.float64, keepdims=True).astype(samples.dtype)
        samples = resample(_downmix(samples) if is_downmixed else samples, audio.sr, sr)
        if audio.sr != sr:
            notes.append(f"{name} was resampled from {audio.sr} to {sr} Hz")
        if abs(own_seconds - seconds) > 1 / min(sr, audio.sr):
            notes.append(f"{name} was cut or padded at its end, to the length of {longest}")
        return np.pad(samples[:, :length], [(0, 0), (0, max(0, length - samples.shape[1]))])

    return sr, [{name: conform_signal(name, x) for name, x in group.items()} for group in groups]


def _is_silent(signal: Floats) -> bool:
    return bool((signal == signal[:, :1]).all())


def _downmix(signal: Floats) -> Floats:
    """Return the mean of the channels, after inverting those that would cancel the first."""
    products = signal @ signal[0]
    signs = np.where(products < -0.5 * products[0], -1, 1).astype(signal.dtype)
    return (signs @ signal)[None] / len(signal)


def _flatten(signal: Floats) -> Floats:
    """Return the channels in sequence as one float64 row, at a peak of 1: the libraries' range."""
    row = signal.reshape(1, -1).astype(np.float64)
    row /= max(row.max(), -row.min()) or 1
    return row


def _compute_limited_si_sdr(estimate: Floats, reference: Floats) -> float:
    """Return the SI-SDR of two rows within ±`MAX_RATIO_DB`, so that it is finite."""
    si_sdr = np.nan_to_num(compute_si_sdr(estimate, reference), nan=-MAX_RATIO_DB)
    return si_sdr.clip(-MAX_RATIO_DB, MAX_RATIO_DB).item()


def _compute_sdr(estimate: Floats, reference: Floats) -> float:
    """Return BSS Eval's SDR of two rows, in dB."""
    loss = sdr_loss(
        estimate,
        reference,
        filter_length=_SDR_FILTER_LENGTH,
        clamp_db=MAX_RATIO_DB,
        pairwise=True,  # fast_bss_eval 0.1.4 fails without it under NumPy 2
    )
    return -loss.item()
