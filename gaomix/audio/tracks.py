"""Select one audio track of a container, and decode its frames."""

import math
import numbers
from collections.abc import Iterator, Sequence

import av
from av.container import InputContainer
from av.stream import Disposition

from gaomix.audio.validation import validate_rate, validate_size
from gaomix.errors import InputError

MIN_GAP_SECONDS = 0.018  # less is jitter; a lost packet usually lasts 0.02 s or more
_FORMATS_CHECKED_BY_SIZE = ("aiff", "asf", "matroska,webm", "ogg", "wav")  # in headers.py
# G.721 and G.723 in WAV, and 5-bit G.723 in AU: FFmpeg's output differs from libsndfile's.
_UNRELIABLE_CODEC_TAGS = ("\x40\0\0\0", "\x14\0\0\0", "\x1a\0\0\0")


class Track:
    """The audio track ``number`` of a container, counted from 1. With None, its only track.

    ``chain_sample_count`` is the total length of a chained Ogg, and 0 for any other file.
    """

    def __init__(
        self, container: InputContainer, number: int | None, name: str, chain_sample_count: int
    ) -> None:
        self._container, self._name, self.format = container, name, container.format.name
        self._stream = stream = _select_stream(container.streams.audio, number, name)
        codec = stream.codec_context
        self.sr = validate_rate(codec.sample_rate, f"the sample rate of {name}")
        self.channels = codec.channels
        if codec.name.startswith("g726") and codec.codec_tag in _UNRELIABLE_CODEC_TAGS:
            raise InputError(f"{name} holds G.721 or G.723 ADPCM, which is not supported: use PCM")
        if codec.codec.lossless:
            codec.options["err_detect"] = "crccheck+explode"
        if (self.format, codec.name) == ("caf", "alac"):
            codec.options["flags2"] = "skip_manual"  # or its last frame would be trimmed twice
        # Tags and padding around MP3 frames fail to decode, as does a partial last PCM sample.
        self._can_skip_packets = self.format == "mp3" or codec.name.startswith("pcm")

        # FFmpeg stamps the first page of Ogg Vorbis or FLAC from 0, even if the stream starts late.
        self._is_start_unknown = self.format == "ogg" and codec.name != "opus"
        time_base, total_seconds = float(stream.time_base), (container.duration or 0) / av.time_base
        start_time = (stream.start_time or 0) * time_base
        #: The timestamp at which a player starts. Infinity stands for that of the first frame.
        self.origin = _find_origin(container)
        self.seconds = stream.duration * time_base if stream.duration else total_seconds
        if chain_sample_count:
            self.seconds = chain_sample_count / self.sr
        if self.format in ("asf", "matroska,webm", "ogg"):  # these declare the end time
            self.seconds = max(0, self.seconds - start_time)
        elif self.format in ("aiff", "wav") and codec.bit_rate:  # the count may be a placeholder
            self.seconds = min(self.seconds, 8 * (container.size or 0) / codec.bit_rate)
        validate_size(self.channels, 0 if self._is_start_unknown else self.seconds, name)

        is_exact = stream.duration and container.duration_estimation_method == "stream"
        is_exact = is_exact and self.format not in _FORMATS_CHECKED_BY_SIZE
        tolerance = 1 if codec.codec.lossless else self.sr // 10
        #: A track with fewer samples than this is truncated.
        self.min_length = round(self.seconds * self.sr) - tolerance if is_exact else 0
        if (delay := start_time - self.origin) > MIN_GAP_SECONDS and self.seconds:
            self.seconds += delay

    def decode_frames(self) -> Iterator[tuple[float | None, av.AudioFrame]]:
        """Yield each frame after its time in seconds, which is None where it is not reliable."""
        first_offset, skipped = None, b""
        for packet in self._container.demux(self._stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if not self._can_skip_packets:
                    raise
                frames, skipped = [], skipped or bytes(packet)
            if not frames and bytes(packet).startswith(b"TAG"):  # ID3v1 raises no error
                skipped = skipped or b"TAG"
            for frame in frames:
                if skipped and b"ID3" not in skipped and b"TAG" not in skipped:
                    raise InputError(f"{self._name} is damaged before byte {packet.pos}")
                if (frame.sample_rate, frame.layout.nb_channels) != (self.sr, self.channels):
                    raise InputError(f"{self._name} changes its rate or channels part of the way")
                first_offset, skipped = first_offset or packet.pos, b""
                is_guessed = self._is_start_unknown and packet.pos == first_offset
                yield None if is_guessed or self.format == "mp3" else frame.time, frame


def _find_origin(container: InputContainer) -> float:
    """Return the earliest start time of several audio and video streams, in seconds."""
    start_times = [
        float(stream.start_time * stream.time_base)
        for stream in (*container.streams.audio, *container.streams.video)
        if stream.start_time is not None and stream.time_base
        if not stream.disposition & Disposition.attached_pic
    ]
    return min(start_times) if len(start_times) > 1 else math.inf


def _select_stream(
    streams: Sequence[av.AudioStream], track: int | None, name: str
) -> av.AudioStream:
    """Return the stream numbered ``track``, from 1. With None, there must be only one."""
    if not any(stream.codec_context for stream in streams):
        raise InputError(f"{name} holds no audio that can be decoded")
    if track is None and len(streams) == 1:
        return streams[0]
    listing = "; ".join(f"{n}: {_describe_stream(x)}" for n, x in enumerate(streams, 1))
    if track is None:
        raise InputError(
            f"{name} has {len(streams)} audio tracks ({listing}): "
            "select one with --track N, or track= in Python"
        )
    if not (isinstance(track, numbers.Integral) and 1 <= track <= len(streams)):
        raise InputError(f"{name} has no audio track {track!r:.40}; its tracks are {listing}")
    if streams[track - 1].codec_context is None:
        raise InputError(f"{name} has no decoder for audio track {track}; its tracks are {listing}")
    return streams[track - 1]


def _describe_stream(stream: av.AudioStream) -> str:
    """Return the codec, the channel count, and any title and language, on one line."""
    if (codec := stream.codec_context) is None:
        return "unknown codec"
    tags = {key.lower(): value for key, value in stream.metadata.items() if value != "und"}
    labels = [f"{key} {tags[key][:80]!r}" for key in ("title", "name", "language") if key in tags]
    return ", ".join([codec.codec.canonical_name, f"{codec.channels} channel(s)", *labels])
