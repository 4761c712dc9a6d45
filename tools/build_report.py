"""Build the static site from the rendered notebooks, docs/ and results/. It runs no notebook."""

import hashlib
import html
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from sphinx.cmd.build import build_main

from gaomix.study.display import format_markdown_table

ROOT = Path(__file__).parent.parent
FRONT = """\
# gaomix

A replication of D. S. Kapoor's 2011 thesis, *Gain Adapted Optimum Mixture Estimator for Single
Channel Speech Separation*, and the separator that it promises. Below is each of its claims, what we
measured, and the verdict. Square brackets are 95% intervals over speakers. The
[overview](00_overview.ipynb) explains the problem, and names the speech behind each row.

{claims}

```{{toctree}}
:hidden:
:caption: Notebooks
{notebooks}
```

```{{toctree}}
:hidden:
:caption: Manual
{manual}
```
"""
MANUAL = (
    "thesis-index separating formats notebooks estimators method api model-format choices "
    "performance development speech weights provenance"
)


def format_provenance() -> str:
    """List the locked package versions, and the checksums of the speech and the results."""
    pins = [line.partition(" ; ") for line in (ROOT / "requirements.lock").read_text().splitlines()]
    versions = [[*pin.split("=="), f"`{when}`" if when else ""] for pin, _, when in pins]
    results = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(ROOT)}"
        for path in sorted(ROOT.glob("results/**/*.csv"))
    ]
    return "\n\n".join(
        [
            "# Versions and checksums",
            "## Packages",
            "`make figures` runs with these versions, from `requirements.lock`.",
            format_markdown_table(["Package", "Version", "Only where"], versions),
            "## SHA-256 of the bundled speech",
            f"```text\n{(ROOT / 'data/SHA256SUMS').read_text()}```",
            "## SHA-256 of the results",
            "```text\n" + "\n".join(results) + "\n```",
        ]
    )


def relink(markdown: str) -> str:
    """Adapt the repository's links to the site, where notebooks and manual lie side by side."""
    markdown = markdown.replace("(../notebooks/rendered/", "(")
    markdown = markdown.replace("(../gaomix/separators/neural/weights/README.md", "(weights.md")
    return re.sub(r"\[([^]]+)\]\((?:\.\./)+(figures/[^)]+)\)", r'<a href="\2">\1</a>', markdown)


def prepare_notebook(path: Path) -> Any:
    """Read a rendered notebook for the site, or stop if it has not run cleanly."""
    notebook = nbformat.read(path, 4)
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.cell_type == "markdown":  # an equation on its own lines, as MyST wants
            cell.source = re.sub(r"\$\$(.+?)\$\$", r"$$\n\1\n$$", cell.source, flags=re.S)
        if cell.cell_type != "code":
            continue
        errors = [f"{x.ename}: {x.evalue}" for x in cell.outputs if x.output_type == "error"]
        if errors or (cell.source and cell.execution_count is None):
            cause = f"holds an error ({errors[0]})" if errors else "has not been run"
            sys.exit(f"error: {path}, cell {number} {cause}. Restore it: git restore {path}")
        if not {"parameters", "example"} & set(cell.metadata.get("tags", [])):
            cell.metadata["tags"] = ["hide-input"]
        for output in cell.outputs:
            data = output.get("data", {})
            if "text/markdown" in data:
                data["text/markdown"] = relink(data["text/markdown"])
            if picture := data.pop("image/png", None):  # MyST-NB would make its hash the alt text
                options = output.metadata.get("image/png", {})
                data["text/html"] = (
                    f'<img src="data:image/png;base64,{picture}" width="{options.get("width")}" '
                    f'alt="{html.escape(options.get("alt", ""))}">'
                )
    return notebook


def main(site: Path) -> int:
    """Gather the pages in a temporary directory, and hand them to Sphinx."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        source = Path(shutil.copytree(ROOT / "docs", Path(temporary_directory, "source")))
        for page in source.glob("*.md"):
            page.write_text(relink(page.read_text("utf-8")), "utf-8")
        notebooks = sorted(ROOT.glob("notebooks/rendered/*.ipynb"))
        for path in notebooks:
            nbformat.write(prepare_notebook(path), source / path.name)
        shutil.copy(ROOT / "data/README.md", source / "speech.md")
        shutil.copy(ROOT / "gaomix/separators/neural/weights/README.md", source / "weights.md")
        (source / "provenance.md").write_text(format_provenance(), "utf-8")
        front = FRONT.format(
            claims=relink((ROOT / "results/claims.md").read_text("utf-8")),
            notebooks="\n".join(path.stem for path in notebooks),
            manual=MANUAL.replace(" ", "\n"),
        )
        (source / "index.md").write_text(front, "utf-8")
        status = build_main(
            [
                "-q",
                "-W",
                "-d",
                f"{temporary_directory}/trees",
                str(source),
                f"{temporary_directory}/html",
            ]
        )
        shutil.copytree(f"{temporary_directory}/html", site, dirs_exist_ok=True)
    shutil.copytree(ROOT / "figures", site / "figures", dirs_exist_ok=True)
    print(f"Open {site / 'index.html'}")
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
