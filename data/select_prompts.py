"""Make the bundled speech from unpacked Debian packages; data/README.md has the recipe."""

import argparse
import hashlib
from pathlib import Path

import numpy as np
import soundfile

from gaomix import read_audio

#: Each speaker's files under the packages' usr/share, and the seconds to take from them.
SOURCES = {
    "allison": ("asterisk/sounds/en_US_f_Allison/**/*.wav", 360),
    "june": ("asterisk/sounds/fr_CA_f_June/**/*.wav", 360),
    "carlo": ("asterisk/sounds/it_IT_m_Carlo/**/*.wav", 360),
    "desjardins": ("asterisk/sounds/fr/**/*.gsm", 200),
    "ivrvoice": ("asterisk/sounds/ru_RU_f_IvrvoiceRU/**/*.g722", 200),
    "nsh": ("festival/voices/russian/msu_ru_nsh_clunits/wav/**/*.wav", 200),
    "paola": ("asterisk/sounds/it_IT_f_Menardi/**/*.wav", 200),
}
#: Asterisk's prompts with these words in their names hold more than speech.
NOISY_PROMPTS = ("silence", "tone", "beep", "monkeys", "vm-intro", "confbridge-join")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("share", type=Path, help="the packages' usr/share")
    share, data = parser.parse_args().share, Path(__file__).parent
    for seed, (speaker, (pattern, max_seconds)) in enumerate(SOURCES.items()):
        directory = share / pattern.partition("/**")[0]
        recordings = {
            "-".join(path.relative_to(directory).with_suffix("").parts): read_audio(path)
            for path in sorted(share.glob(pattern))
            if path.stat().st_size > 3000  # some are empty
        }
        names = [
            name
            for name, (samples, sr) in recordings.items()
            if 3 <= len(samples) / sr <= 12 and not any(word in name for word in NOISY_PROMPTS)
        ]
        (data / "speech" / speaker).mkdir(parents=True, exist_ok=True)
        seconds = 0.0
        for name in np.random.default_rng(seed).permutation(names):
            samples, sr = recordings[name]
            soundfile.write(
                data / "speech" / speaker / f"{name}.flac", np.int16(samples * 2**15), sr
            )
            seconds += len(samples) / sr
            if seconds >= max_seconds:
                break
    (data / "SHA256SUMS").write_text(
        "".join(
            f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(data)}\n"
            for path in sorted(data.glob("speech/*/*.flac"))
        )
    )


if __name__ == "__main__":
    main()
