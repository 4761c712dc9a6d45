"""Find committed results and generated tables that are stale. It runs no notebook."""

import sys
from collections.abc import Iterator
from pathlib import Path

from gaomix.study.runner.cells import compute_notebook_fingerprint
from gaomix.study.runner.claims import CORPUS_TITLES
from gaomix.study.runner.documents import generate_committed_documents
from gaomix.study.runner.manifests import find_output_sets


def find_stale_results(corpus: str) -> Iterator[str]:
    """Describe each result of a committed corpus whose code or whose files have changed."""
    notebooks = {path.name[:2]: path for path in Path("notebooks").glob("*.ipynb")}
    stale_names = []
    for outputs in find_output_sets(Path(), corpus):
        if not (notebook := notebooks.get(outputs.number)):
            yield f"{outputs.manifest_path} belongs to no notebook"
            continue
        problems = list(outputs.find_damaged_files())
        if outputs.read_manifest()["analysis"] != compute_notebook_fingerprint(notebook).analysis:
            title = CORPUS_TITLES[corpus]
            problems.append(f"the code of {notebook.stem} changed since its run on {title}")
        yield from problems
        stale_names += [notebook.stem] * bool(problems)
    if stale_names:
        yield f"To renew: {_format_command(corpus, stale_names)}"


def _format_command(corpus: str, names: list[str]) -> str:
    """Return the command that reruns only the notebooks with these ``names``."""
    if not corpus:
        return "make figures"
    recognition = "make recognition CORPUS=<directory> && " * ("10_recognition" in names)
    only = " ".join(names)
    return f'{recognition}make update-results CORPUS=<directory> NAME={corpus} ONLY="{only}"'


def find_problems() -> Iterator[str]:
    """Describe each stale result and each stale document."""
    for corpus in CORPUS_TITLES:
        yield from find_stale_results(corpus)
    for path, text in generate_committed_documents():
        if not path.is_file() or path.read_bytes() != text.encode():
            yield f"{path} does not match results/ and the notebooks: make figures"


if __name__ == "__main__":
    if problems := list(find_problems()):
        sys.exit("\n".join(problems))
    print("The committed results and tables are up to date.")
