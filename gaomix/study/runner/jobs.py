"""Run the notebooks of a run, and store their outputs without losing any earlier ones."""

import itertools
import multiprocessing
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import nbformat

from gaomix.errors import InputError
from gaomix.study.runner.cells import compute_notebook_fingerprint
from gaomix.study.runner.manifests import (
    OutputSet,
    collect_outputs,
    commit_outputs,
    copy_outputs,
    find_differences,
)
from gaomix.study.runner.parameters import read_defaults
from gaomix.study.runner.runs import Run
lazy from gaomix.study.runner.execution import NotebookError, execute_notebook
lazy from gaomix.study.runner.rendering import clean_outputs, compose_run_page


def _describe_job(run: Run, path: Path) -> dict[str, Any]:
    """Return the entries of a manifest that say what its outputs were made from."""
    conditions = run.describe_conditions(read_defaults(nbformat.read(path, 4)))
    return compute_notebook_fingerprint(path)._asdict() | {"run": conditions}


def is_outdated(run: Run, path: Path) -> bool:
    """Return whether a notebook's code or inputs changed, or one of its outputs is damaged."""
    outputs = OutputSet(run.directory, path.name[:2])
    manifest = outputs.read_manifest()
    return manifest | _describe_job(run, path) != manifest or any(outputs.find_damaged_files())


def run_notebook(run: Run, path: Path, *, is_optional: bool = False) -> None:
    """Run a notebook. Its outputs replace the old ones only if it succeeds.

    If ``is_optional``, a corpus with too little speech gives no outputs, and no error.
    """
    started, number, entries = time.perf_counter(), path.name[:2], _describe_job(run, path)
    values = run.choose_parameters(read_defaults(nbformat.read(path, 4)))
    outcome = f"wrote into {run.directory}"
    with tempfile.TemporaryDirectory() as name:
        staging = Path(name)
        environment = {"GAOMIX_OUTPUT": name, "GAOMIX_OPTIONS": " ".join(run.options)}
        try:
            executed = execute_notebook(path, values, environment)
        except NotebookError as error:
            if error.kind != "TooLittleSpeechError" or not is_optional:
                raise InputError(str(error)) from None
            staging, outcome = staging / "empty", f"left out, as {error}"
        else:
            if "paper" not in run.options:
                clean_outputs(executed)
                (staging / "notebooks/rendered").mkdir(parents=True)
                page = compose_run_page(run, path, executed, staging)
                nbformat.write(page, staging / "notebooks/rendered" / path.name)
        outputs = OutputSet(run.directory, number)
        if not run.is_published:
            _archive_other_results(outputs, entries["run"]["inputs"])
        copy_outputs(collect_outputs(staging, number, entries), outputs)
    print(f"{path.stem}: {outcome} ({time.perf_counter() - started:.0f} s)", flush=True)


def _archive_other_results(outputs: OutputSet, inputs: str) -> None:
    """Copy outputs that came from other ``inputs`` to a new directory under ``earlier/``."""
    manifest = outputs.read_manifest()
    if manifest["files"] and manifest.get("run", {}).get("inputs") != inputs:
        directories = (outputs.root / f"earlier/{outputs.number}-{n}" for n in itertools.count(1))
        directory = next(x for x in directories if not x.exists())
        copy_outputs(outputs, OutputSet(directory, outputs.number))
        print(f"The earlier results, from other inputs, are now in {directory}", flush=True)


def _try_notebook(run: Run, path: Path) -> str:
    """Run a notebook, and return its error message, or ""."""
    try:
        run_notebook(run, path, is_optional=True)
    except InputError as error:
        return str(error)
    return ""


def run_outdated_notebooks(run: Run, paths: list[Path], job_count: int) -> None:
    """Run the outdated notebooks, ``job_count`` at a time. An error in one stops no other."""
    outdated = [path for path in paths if is_outdated(run, path)]
    if (job_count := min(job_count, len(outdated))) > 1:
        with multiprocessing.Pool(job_count) as pool:
            messages = pool.map(partial(_try_notebook, run), outdated, chunksize=1)
    else:
        messages = [_try_notebook(run, path) for path in outdated]
    if any(messages):
        raise InputError("\n".join(filter(None, messages)))
    for path in paths if run.is_published else []:
        _publish(OutputSet(run.directory, path.name[:2]), path.stem)


def _publish(outputs: OutputSet, title: str) -> None:
    """Replace the committed outputs, unless they agree. Then only renew their fingerprint."""
    committed = OutputSet(Path(), outputs.number)
    if reason := next(find_differences(outputs, committed), ""):
        commit_outputs(outputs, committed)
        print(f"{title}: updated the committed results, as {reason}")
    elif (old := committed.read_manifest())["analysis"] != (
        analysis := outputs.read_manifest()["analysis"]
    ):
        committed.write_manifest(old | {"analysis": analysis})
    for path in outputs.list_paths():
        if path.suffix == ".pdf":
            shutil.copy(path, "figures")
