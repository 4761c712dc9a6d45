"""A run: the corpus, estimators and options that notebooks get, and its output directory."""

import hashlib
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gaomix.audio.atomic import write_atomically
from gaomix.digest import compute_digest
from gaomix.study.datasets.corpus import find_speakers
from gaomix.study.datasets.download import locate_corpus
from gaomix.study.runner.parameters import parse_settings
lazy from gaomix.study.estimators import load_estimators

DEFAULT_DIRECTORY = Path("build/default")
_PATH_PARAMETERS = ("corpus", "estimators_file", "recording", "results")


@dataclass(frozen=True)
class Run:
    """``corpus`` and ``estimators_file`` are absolute paths, or "" for the defaults.

    ``options`` are those of `has_option`, and ``settings`` is the user's ``name=value`` text.
    """

    directory: Path
    corpus: str
    corpus_digest: str
    estimators_file: str
    scheduler: str
    options: tuple[str, ...]
    settings: str
    is_complete: bool  # whether ``directory`` holds all of the notebooks' results

    @property
    def is_published(self) -> bool:
        """Whether this is the one run that updates the committed results."""
        return self.directory == DEFAULT_DIRECTORY

    def choose_parameters(self, defaults: dict[str, Any]) -> dict[str, Any]:
        """Return the values to inject into a notebook: the settings, over those of the run."""
        values: dict[str, Any] = {
            "scheduler": self.scheduler,
            "corpus": self.corpus,
            "corpus_title": Path(self.corpus).name,
            "estimators_file": self.estimators_file,
        }
        values = {name: value for name, value in values.items() if value}
        if not self.is_published and self.is_complete:
            values["results"] = str(self.directory / "results")  # for the overview of this run
            if self.corpus or self.estimators_file:
                values["corpora"] = []
        values = {name: value for name, value in values.items() if name in defaults}
        values |= parse_settings(self.settings, defaults)
        return {
            k: _make_absolute(x) if x and k in _PATH_PARAMETERS else x for k, x in values.items()
        }

    def describe_conditions(self, defaults: dict[str, Any]) -> dict[str, str]:
        """Return digests of a notebook's ``inputs``, and of all else that makes it run again."""
        values = self.choose_parameters(defaults)
        values.pop("scheduler", None)
        paths = [Path(values[x]) for x in ("estimators_file", "recording") if values.get(x)]
        inputs = [values, _hash_files(paths), self.corpus_digest * ("corpus" in defaults)]
        paths = [Path("requirements.lock")]
        if "results" in defaults:  # the tables that the overview reads
            for pattern in ("claims_*.csv", "numbers_*.csv", "speech_corpus.csv"):
                paths += sorted(Path("results").glob(f"**/{pattern}"))
                paths += sorted(self.directory.glob(f"results/{pattern}"))
        return {"inputs": _hash(inputs), "environment": _hash([self.options, _hash_files(paths)])}


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _hash_files(paths: list[Path]) -> str:
    return compute_digest(path for path in paths if path.is_file())


def _make_absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _make_label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", os.fsencode(name).decode("latin-1"))


def reserve_directory(preferred: Path, corpus: Path) -> Path:
    """Return ``preferred``, or else ``preferred-2``, … if it holds the results of another corpus.

    The first line of a directory's ``inputs.txt`` is the path of its corpus.
    """
    alternatives = (preferred.with_name(f"{preferred.name}-{n}") for n in itertools.count(2))
    for directory in itertools.chain([preferred], alternatives):
        if (path := directory / "inputs.txt").is_file():
            if Path(os.fsdecode(path.read_bytes().split(b"\n")[0])).resolve() == corpus.resolve():
                break
        elif not any(directory.glob("*")):
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(os.fsencode(corpus) + b"\n")
            break
    return directory


def create_run(
    *,
    corpus: str = "",
    estimators_file: str = "",
    scheduler: str = "",
    options: tuple[str, ...] = (),
    settings: str = "",
    directory: Path | None = None,
) -> Run:
    """Validate the corpus and the estimators, and choose the output directory if none is given."""
    corpus_path = locate_corpus(corpus or "data/speech")
    files = [(path, x.sex) for x in find_speakers(corpus_path) for path in x.paths]
    digest = _hash(
        [(str(path), sex, (x := path.stat()).st_size, x.st_mtime_ns) for path, sex in files]
    )
    label = _make_label(corpus_path.name)
    if estimators_file:
        load_estimators(estimators_file := _make_absolute(estimators_file))
    corpus, is_complete = str(corpus_path) * bool(corpus), directory is None
    if directory is None:
        if "paper" in options:
            directory = Path("build/paper")
        elif estimators_file:
            name = _make_label(Path(estimators_file).stem) + f"-{label}" * bool(corpus)
            directory = reserve_directory(Path("build/estimators", name), corpus_path)
        elif corpus:
            directory = reserve_directory(Path("build/corpus", label), corpus_path)
            options += ("speech-only",)
        else:
            directory = DEFAULT_DIRECTORY
    return Run(
        directory, corpus, digest, estimators_file, scheduler, options, settings, is_complete
    )
