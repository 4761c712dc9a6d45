"""How a notebook is being run. The runner tells its kernel through environment variables."""

import os
from pathlib import Path


def find_build_directory() -> Path:
    """Return ``build/`` of the checkout that holds the current directory, or else one inside it."""
    current = Path.cwd()
    roots = (x for x in (current, *current.parents) if (x / "gaomix_core.py").is_file())
    return next(roots, current) / "build"


def get_staging_directory() -> Path | None:
    """Return where the runner collects a notebook's outputs, or None in JupyterLab."""
    return Path(directory) if (directory := os.environ.get("GAOMIX_OUTPUT")) else None


def has_option(name: str) -> bool:
    """Tell whether the runner set the option "pdf", "paper" or "speech-only"."""
    return name in os.environ.get("GAOMIX_OPTIONS", "").split()
