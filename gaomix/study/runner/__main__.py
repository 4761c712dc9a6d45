"""The Makefile's commands: run the notebooks or one of them, or update the committed results."""

import argparse
import shutil
import sys
from pathlib import Path

from gaomix.errors import InputError
from gaomix.study.runner.claims import CORPUS_TITLES
from gaomix.study.runner.documents import update_documents
from gaomix.study.runner.jobs import is_outdated, run_notebook, run_outdated_notebooks
from gaomix.study.runner.manifests import OutputSet, commit_outputs
from gaomix.study.runner.runs import Run, create_run

_OPTIONS = {"pdf": "save figures as PDF too", "paper": "save figures only as PDF, at column width"}


def _get_notebook_path(name: str) -> Path:
    path = Path("notebooks", f"{Path(name).name.removesuffix('.ipynb')}.ipynb")
    if not path.is_file():
        raise InputError(f"there is no notebook {path}")
    return path


def make_figures(run: Run, args: argparse.Namespace) -> None:
    """Run the outdated notebooks and then the overview, and update the generated documents."""
    run_outdated_notebooks(run, [_get_notebook_path(x) for x in args.notebooks], args.jobs)
    run_outdated_notebooks(run, [_get_notebook_path("00_overview")], 1)
    update_documents(run)
    if "paper" in run.options:
        shutil.copy(run.directory / "results/numbers.tex", run.directory)
    print(f"The results are in {'results' if run.is_published else run.directory}")


def run_one_notebook(run: Run, args: argparse.Namespace) -> None:
    """Run a notebook, whether or not it is outdated."""
    run_notebook(run, _get_notebook_path(args.notebook))


def update_results(run: Run, args: argparse.Namespace) -> None:
    """Run the outdated notebooks, and replace the committed results by all that are up to date."""
    run_outdated_notebooks(run, [_get_notebook_path(x) for x in args.notebooks], args.jobs)
    for path in sorted(Path("notebooks").glob("*.ipynb")):
        outputs = OutputSet(run.directory, path.name[:2])
        # Only the default run's overview is committed: it shows every corpus.
        if is_outdated(run, path) or (args.name and outputs.number == "00"):
            continue
        # A corpus' rendered notebooks hold its audio, except the one on recognition.
        has_page = not args.name or (args.name, outputs.number) == ("librispeech", "10")
        commit_outputs(outputs, OutputSet(Path(), outputs.number, args.name), has_page=has_page)


def main(arguments: list[str] | None = None) -> None:
    """Run the command in ``arguments``, by default those of the process."""
    parser = argparse.ArgumentParser(prog="python -m gaomix.study.runner", description=__doc__)
    commands = parser.add_subparsers(required=True)
    figures, notebook, update = map(commands.add_parser, ["figures", "notebook", "update"])
    functions = {figures: make_figures, notebook: run_one_notebook, update: update_results}
    for command, function in functions.items():
        command.set_defaults(function=function, options=[], parameters="", output_directory=None)
        command.add_argument("--corpus", default="", help="a directory, grid or librispeech")
        command.add_argument("--estimators", default="", help="a Python file")
        command.add_argument("--scheduler", default="", help="the address of a Dask scheduler")
        for name, text in _OPTIONS.items():
            command.add_argument(
                f"--{name}", action="append_const", const=name, dest="options", help=text
            )
    for command in (figures, update):
        command.add_argument("notebooks", nargs="*", help="their names, in the order of starting")
        command.add_argument("--jobs", type=int, default=1, help="notebooks to run at a time")
    notebook.add_argument("notebook", help="its name")
    notebook.add_argument("--parameters", default="", help="name=value, apart by spaces")
    notebook.add_argument("--output-directory", type=Path, help="in place of the run's")
    update.add_argument("--name", default="", choices=["", *CORPUS_TITLES], help="of the corpus")
    args = parser.parse_args(arguments)
    try:
        run = create_run(
            corpus=args.corpus,
            estimators_file=args.estimators,
            scheduler=args.scheduler,
            options=tuple(args.options),
            settings=args.parameters,
            directory=args.output_directory,
        )
        args.function(run, args)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
