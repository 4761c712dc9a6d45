"""The Makefile's commands: check a run's inputs, run a notebook, or update committed results."""

import argparse
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

lazy import nbformat

from gaomix.audio.atomic import write_atomically
from gaomix.errors import InputError
from gaomix.study.datasets.download import locate_corpus
lazy from gaomix.study.datasets.corpus import find_speakers
lazy from gaomix.study.estimators import load_estimators
lazy from gaomix.study.runner.claims import CORPUS_TITLES
lazy from gaomix.study.runner.execution import NotebookError, execute_notebook
lazy from gaomix.study.runner.manifests import (
    OutputSet,
    collect_outputs,
    copy_outputs,
    find_differences,
    find_output_sets,
)
lazy from gaomix.study.runner.parameters import parse_settings, read_defaults
lazy from gaomix.study.runner.rendering import add_findings, clean_notebook

_PATH_PARAMETERS = ("corpus", "estimators_file", "recording", "results")
_OPTIONS = {
    "pdf": "save figures as PDF too",
    "paper": "save figures only as PDF, at column width",
    "speech-only": "leave out the outputs that use no speech",
}


def list_inputs(args: argparse.Namespace) -> None:
    """Check and list a run's corpus and estimators; make sees a change only if there is one."""
    directory = locate_corpus(args.corpus or "data/speech")
    speakers, path = find_speakers(directory), args.output_directory / "inputs.txt"
    files = [(path, speaker.sex) for speaker in speakers for path in speaker.paths]
    summary = f"{directory.name}: {len(speakers)} speakers, {len(files)} recordings"
    if args.estimators:
        summary += f"; estimators: {', '.join(load_estimators(_make_absolute(args.estimators)))}"
        files.append((Path(_make_absolute(args.estimators)), ""))
    lines = [f"{file} {sex} {(x := file.stat()).st_size} {x.st_mtime_ns}" for file, sex in files]
    content = os.fsencode("\n".join([str(directory), *lines]))
    previous = path.read_bytes() if path.exists() else b""
    if previous == content:
        return
    print(summary)
    if previous and previous.split(b"\n")[0] != os.fsencode(directory):  # same name, other corpus
        for outputs in find_output_sets(args.output_directory):
            outputs.remove()
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def _make_absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _choose_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """Return the user's parameters, over those that follow from the run's options."""
    known = read_defaults(nbformat.read(args.notebook, 4))
    values = {"scheduler": args.scheduler} if args.scheduler else {}
    if args.corpus:
        values["corpus"] = str(locate_corpus(args.corpus))
        values["corpus_title"] = Path(values["corpus"]).name
    if args.estimators:
        values["estimators_file"] = args.estimators
    if args.stamp and not args.publish:  # the overview of a run tells of that run
        values["results"] = str(args.output_directory / "results")
        if args.corpus or args.estimators:
            values["corpora"] = []
    values = {name: value for name, value in values.items() if name in known}
    values |= parse_settings(args.parameters, known)
    return {k: _make_absolute(x) if x and k in _PATH_PARAMETERS else x for k, x in values.items()}


def run_notebook(args: argparse.Namespace) -> None:
    """Run a notebook. Its figures, tables and rendered copy replace the old only if it succeeds."""
    started, number = time.perf_counter(), args.notebook.name[:2]
    if not args.notebook.is_file():
        raise InputError(f"there is no notebook {args.notebook}")
    values, outputs = _choose_parameters(args), OutputSet(args.output_directory, number)
    with tempfile.TemporaryDirectory() as name:
        staging = Path(name)
        environment = {"GAOMIX_OUTPUT": name, "GAOMIX_OPTIONS": " ".join(args.options)}
        try:
            notebook, files = execute_notebook(args.notebook, values, environment)
        except NotebookError as error:
            if error.kind != "TooLittleSpeechError" or not args.stamp:
                raise InputError(str(error)) from None
            print(f"Left out: {error}")
            outputs.remove()
            _write_dependency_rule(args.stamp, [])
            return
        if not args.parameters:  # all that was injected is a path or an address
            notebook.cells = [
                x for x in notebook.cells if "injected-parameters" not in x.metadata.get("tags", [])
            ]
        clean_notebook(notebook)
        has_defaults = not values.keys() - {"scheduler"}
        add_findings(notebook, staging / f"results/claims_{number}.csv", has_defaults=has_defaults)
        if "paper" not in args.options:
            (staging / "notebooks/rendered").mkdir(parents=True)
            nbformat.write(notebook, staging / "notebooks/rendered" / args.notebook.name)
        copy_outputs(collect_outputs(staging, args.notebook), outputs)
    files = [*outputs.list_paths(), *(Path(os.path.relpath(path)) for path in files)]
    outcome = f"wrote into {args.output_directory}"
    if args.publish:
        outcome, published = _publish(outputs)
        files += published
    print(f"{args.notebook.stem}: {outcome} ({time.perf_counter() - started:.0f} s)")
    if args.stamp:
        _write_dependency_rule(args.stamp, files)


def _publish(outputs: OutputSet) -> tuple[str, list[Path]]:
    """Replace the committed outputs unless they agree. Return the outcome, and their paths."""
    committed = OutputSet(Path(), outputs.number)
    if reason := next(find_differences(outputs, committed), ""):
        copy_outputs(outputs, committed, (".pdf",))
    pdfs = [shutil.copy(x, "figures") for x in outputs.list_paths() if x.suffix == ".pdf"]
    outcome = f"updated, as {reason}" if reason else "agrees with the committed results"
    return outcome, [*committed.list_paths(), *map(Path, pdfs)]


def update_results(args: argparse.Namespace) -> None:
    """Replace committed results by those of a finished run."""
    if args.name and args.name not in CORPUS_TITLES:
        raise InputError(f"NAME must be {' or '.join(CORPUS_TITLES)}; got {args.name!r}")
    for outputs in find_output_sets(args.output_directory):
        if args.name and outputs.number == "00":  # the default run's overview shows every corpus
            continue
        # A corpus' rendered notebooks hold its audio, except the one on recognition.
        is_public = not args.name or (args.name, outputs.number) == ("librispeech", "10")
        excluded = (".pdf",) if is_public else (".pdf", ".ipynb")
        copy_outputs(outputs, OutputSet(Path(), outputs.number, args.name), excluded)


def _write_dependency_rule(stamp: Path, files: list[Path]) -> None:
    """Write a rule by which make reruns the notebook if one of these files changes or goes."""
    # In a directory's name, a wildcard stands in for each character that make would interpret.
    names = " ".join(re.sub(r"[^\w./-]", "?", str(path)) for path in files)
    with write_atomically(stamp.with_suffix(".d")) as temporary_path:
        temporary_path.write_text(
            f"{stamp}: $(wildcard {names})\n"
            f"{stamp}: $(foreach file,{names},$(if $(wildcard $(file)),,FORCE))\n"
        )
    stamp.touch()


def main() -> None:
    """Read the command line."""
    parser = argparse.ArgumentParser(prog="python -m gaomix.study.runner", description=__doc__)
    commands = parser.add_subparsers(required=True)
    inputs, notebook, update = map(commands.add_parser, ["inputs", "notebook", "update"])
    for command, run in ((inputs, list_inputs), (notebook, run_notebook), (update, update_results)):
        command.add_argument("--output-directory", type=Path, required=True, help="of the run")
        command.set_defaults(run=run, options=[])
    for command in (inputs, notebook):
        command.add_argument("--corpus", default="", help="a directory, grid or librispeech")
        command.add_argument("--estimators", default="", help="a Python file")
    notebook.add_argument("notebook", type=Path)
    notebook.add_argument("--parameters", default="", help="name=value, apart by spaces")
    notebook.add_argument("--scheduler", default="", help="the address of a Dask scheduler")
    notebook.add_argument("--stamp", type=Path, help="the make target to touch")
    notebook.add_argument("--publish", action="store_true", help="update committed outputs too")
    for name, text in _OPTIONS.items():
        notebook.add_argument(
            f"--{name}", action="append_const", const=name, dest="options", help=text
        )
    update.add_argument("--name", default="", help="of the committed corpus")
    args = parser.parse_args()
    # nbformat's validator would spend a second on building this optional grammar of web addresses.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
    try:
        args.run(args)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
