import contextlib
import os
from unittest import mock

import nbformat
import pytest

from gaomix.study import record
from gaomix.study.plots.png import encode_figure
from gaomix.study.runner import jobs
from gaomix.study.runner.cells import has_tag, select_executed_cells


def execute_in_process(path, parameters, environment):
    notebook, namespace = nbformat.read(path, 4), {}
    with mock.patch.dict(os.environ, environment), contextlib.chdir(path.parent):
        for cell in select_executed_cells(notebook):
            exec(cell.source, namespace)
            if has_tag(cell, "parameters"):
                namespace |= parameters
    return notebook


def encode_thumbnail(figure, text):
    figure.set_dpi(20)
    return encode_figure(figure, text)


@pytest.fixture
def without_kernel(monkeypatch):
    """Make the runner execute cells in this process, which saves a kernel's start and imports."""
    monkeypatch.setattr(jobs, "execute_notebook", execute_in_process)
    monkeypatch.setattr(record, "encode_figure", encode_thumbnail)
