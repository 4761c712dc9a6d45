"""Encode test files with PyAV, with control over tracks and timestamps."""

from fractions import Fraction

import av
import numpy as np

SR = 48000


def encode_tracks(path, codec, tracks, *, delay=lambda time: 0, options=None, video_seconds=0):
    """Encode one mono stream per track. Audio at ``time`` is delayed by ``delay(time)`` s."""
    with av.open(path, "w", options=options) as container:
        inputs = _create_video_frames(container, video_seconds) if video_seconds else []
        layout = "stereo" if codec == "vorbis" else "mono"  # that encoder has no mono mode
        for samples, language in zip(tracks, ("eng", "ita"), strict=False):
            stream = container.add_stream(codec, SR, layout=layout, options={"strict": "-2"})
            stream.codec_context.bit_rate, stream.metadata["language"] = 128_000, language
            frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), "flt", "mono")
            frame.rate, frame.time_base, frame.pts = SR, Fraction(1, SR), 0
            inputs.append((stream, frame))
        packets = [packet for stream, frame in inputs for packet in stream.encode(frame)]
        packets += [packet for stream in container.streams for packet in stream.encode(None)]
        packets = [packet for packet in packets if packet.pts is not None]
        for packet in sorted(packets, key=lambda packet: float(packet.pts * packet.time_base)):
            if packet.stream.type == "audio":
                offset = delay(float(packet.pts * packet.time_base)) / float(packet.time_base)
                packet.pts = packet.dts = packet.pts + round(offset)
            container.mux(packet)
    return path


def _create_video_frames(container, seconds):
    stream = container.add_stream("mpeg4", 5, width=32, height=32)
    frames = [av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1")) for _ in range(5 * seconds)]
    return [(stream, frame) for frame in frames]
