"""Write the text files that follow from a summary: RTTM, transcripts and annotation exports."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

lazy from praatio.textgrid import IntervalTier, Textgrid
lazy from pympi.Elan import Eaf

from gaomix.audio.labels import SpeakerSegment, format_rttm
from gaomix.errors import InputError
from gaomix.files.manifest import Summary, get_labels
from gaomix.files.naming import EXPORT_NAMES, RTTM_NAME, TRANSCRIPT_NAMES
from gaomix.transcription.formats import format_subtitles, format_text
from gaomix.transcription.words import Utterance, Word, attach_words


def parse_exports(export: str | Iterable[str]) -> list[str]:
    """Return the formats in ``export``, which may be separated by commas, or refuse them."""
    items = [export] if isinstance(export, str) or not isinstance(export, Iterable) else export
    formats = {name.strip().lower() for item in items for name in str(item).split(",")}
    if unknown := sorted(formats - EXPORT_NAMES.keys()):
        raise InputError(f'export takes "textgrid" and "eaf"; got {unknown[0]!r}')
    return [name for name in EXPORT_NAMES if name in formats]


def get_utterances(summary: Summary) -> list[Utterance]:
    """Return each segment with its words, of which it has none without a transcript."""
    words = (
        [Word(**word) for word in summary["transcript"]["words"]] if summary["transcript"] else []
    )
    return attach_words([(x.start, x.end, x.speaker) for x in get_labels(summary)], words)


def write_documents(directory: Path, summary: Summary) -> None:
    """Write all text outputs but the summary and ``labels.txt``, which is the user's to edit."""
    utterances, input_path = get_utterances(summary), Path(summary["input"]["path"])
    segments = [SpeakerSegment(x.start, x.end, x.speaker) for x in utterances]
    texts = {RTTM_NAME: format_rttm(segments, input_path.stem)}
    if summary["transcript"]:
        spoken = [x for x in utterances if x.words]
        records = [
            {"start": x.start, "end": x.end, "speaker": x.speaker, "text": x.text} for x in spoken
        ]
        document = json.dumps({"segments": records}, indent=2, ensure_ascii=False) + "\n"
        texts |= {TRANSCRIPT_NAMES["txt"]: format_text(spoken), TRANSCRIPT_NAMES["json"]: document}
        texts |= {TRANSCRIPT_NAMES[x]: format_subtitles(spoken, x) for x in ("srt", "vtt")}
    for name, text in texts.items():
        (directory / name).write_text(text, "utf-8", newline="\n")

    tiers: dict[str, list[Utterance]] = {_escape_text(x["name"]): [] for x in summary["speakers"]}
    for utterance in utterances:
        tiers[_escape_text(utterance.speaker)].append(utterance)
    if "textgrid" in summary["exports"]:
        _write_textgrid(directory / EXPORT_NAMES["textgrid"], tiers, summary["seconds"])
    if "eaf" in summary["exports"]:
        _write_eaf(directory / EXPORT_NAMES["eaf"], tiers, input_path)


def _escape_text(text: str) -> str:
    """Replace the characters that XML, or a line of a TextGrid, cannot hold."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", "_", text)


def _get_annotation(utterance: Utterance) -> str:
    """Without words, it is the speaker's name: Praat takes an empty interval for a pause."""
    return _escape_text(utterance.text or utterance.speaker)


def _write_textgrid(path: Path, tiers: dict[str, list[Utterance]], seconds: float) -> None:
    seconds = max([seconds, *(x.end for utterances in tiers.values() for x in utterances)])
    grid = Textgrid(0, seconds)
    for name, utterances in (tiers or {"speech": []}).items():  # Praat needs a tier
        intervals: Sequence = [(x.start, x.end, _get_annotation(x)) for x in utterances]
        grid.addTier(IntervalTier(name, list(intervals), 0, seconds))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def _write_eaf(path: Path, tiers: dict[str, list[Utterance]], input_path: Path) -> None:
    document = Eaf(author="gaomix")
    document.adocument["DATE"] = "1970-01-01T00:00:00Z"  # required; equal runs give equal bytes
    document.remove_tier("default")
    document.add_linked_file(input_path.absolute().as_uri(), mimetype="unknown")
    for name, utterances in tiers.items():
        document.add_tier(name, part=name)
        for utterance in utterances:
            start, end = round(1000 * utterance.start), round(1000 * utterance.end)
            document.add_annotation(name, start, max(end, start + 1), _get_annotation(utterance))
    document.to_file(path)
