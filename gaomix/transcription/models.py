"""Fetch a Whisper model, and keep a copy in CTranslate2's format beside the hub's cache."""

import hashlib
import importlib.util
import json
from pathlib import Path

import numpy as np
lazy import ctranslate2
lazy import huggingface_hub
lazy import transformers

from gaomix.audio.atomic import stage_files
from gaomix.errors import SetupError

TOKENIZER_NAME, FILTERS_NAME, LANGUAGES_NAME = "tokenizer.json", "filters.npy", "languages.json"
_PACKAGES = ("ctranslate2", "huggingface_hub", "tokenizers", "torch", "transformers")


def fetch_model(name: str) -> Path:
    """Return the directory of the converted model. ``name`` is a hub name or a directory.

    Only the first call for a model needs the network and imports PyTorch.
    """
    if missing := [x for x in _PACKAGES if importlib.util.find_spec(x) is None]:
        raise SetupError(
            f"transcription needs the recognition extra ({missing[0]} is not installed): "
            'in the gaomix directory, run: pip install ".[recognition]"'
        )
    key = name
    if (source := Path(name)).is_dir():
        states = [(x.name, x.stat().st_size, x.stat().st_mtime_ns) for x in source.glob("*.*")]
        key = repr((source.resolve(), sorted(states)))
    cache = Path(huggingface_hub.cached_assets_path("gaomix", "whisper", "int8"))
    directory = cache / hashlib.sha256(ascii(key).encode()).hexdigest()[:16]
    if not (directory / "model.bin").is_file():
        with stage_files(directory) as stage:
            _convert_model(name, stage.directory)
            stage.publish(
                sorted((x.name for x in stage.directory.iterdir()), key="model.bin".__eq__)
            )
    return directory


def _convert_model(name: str, directory: Path) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if (model_type := transformers.AutoConfig.from_pretrained(name).model_type) != "whisper":
            raise ValueError(f"its type is {model_type}")
        processor = transformers.WhisperProcessor.from_pretrained(name)
        converter = ctranslate2.converters.TransformersConverter(name)
        converter.convert(str(directory), quantization="int8", force=True)
    except Exception as error:  # these libraries and their HTTP client share no base class
        cause = str(error).strip().partition("\n")[0]
        raise SetupError(
            f"the recognizer {name} cannot be loaded ({cause:.200}); --recognizer takes the name "
            "of a Whisper model on huggingface.co, which needs a connection once, or a directory "
            "from: hf download openai/whisper-small --local-dir DIRECTORY"
        ) from error
    processor.tokenizer.backend_tokenizer.save(str(directory / TOKENIZER_NAME))
    np.save(directory / FILTERS_NAME, processor.feature_extractor.mel_filters.astype(np.float32))
    codes = transformers.models.whisper.tokenization_whisper.TO_LANGUAGE_CODE
    (directory / LANGUAGES_NAME).write_text(json.dumps(codes))
