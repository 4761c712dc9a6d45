"""Execute a notebook headless with papermill."""

import json
import logging
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

_MAX_SOCKET_DIRECTORY_LENGTH = 64  # in bytes; a whole socket path may have about 100
#: Notebooks run side by side, so BLAS gets no threads. glibc keeps freed arrays for reuse.
_KERNEL_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(1 << 28),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 29),
}
_LIST_SOURCES = """\
import json as _json, sys as _sys
print(_json.dumps([m.__file__ for n, m in list(_sys.modules.items()) if n.startswith("gaomix")]))
"""


class NotebookError(Exception):
    """A cell failed. The message names the notebook and the cell."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


class Executed(NamedTuple):
    """An executed notebook, and the project's source files that it imported."""

    notebook: Any
    sources: list[Path]


def execute_notebook(
    path: Path, parameters: dict[str, Any], environment: dict[str, str]
) -> Executed:
    """Run a notebook in its own directory, under this Python whatever the user's Jupyter says."""
    source = nbformat.read(path, 4)
    source.cells.append(nbformat.v4.new_code_cell(_LIST_SOURCES))
    logging.getLogger("papermill").setLevel(logging.ERROR)
    is_short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_SOCKET_DIRECTORY_LENGTH
    with tempfile.TemporaryDirectory(dir=None if is_short else "/tmp") as temporary_directory:
        variables = (
            _KERNEL_VARIABLES | os.environ | environment | {"IPYTHONDIR": temporary_directory}
        )
        variables.pop("MATPLOTLIBRC", None)

        class Manager(AsyncKernelManager):  # sockets in a private directory: no port can collide
            def __init__(self, **options: Any) -> None:
                specs = KernelSpecManager(kernel_dirs=[])
                super().__init__(
                    transport="ipc",
                    ip=f"{temporary_directory}/kernel",
                    kernel_spec_manager=specs,
                    **options,
                )

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                await super().start_kernel(**options | {"env": variables})

        try:
            notebook = papermill.execute_notebook(
                source,
                None,
                parameters,
                kernel_name="python3",
                cwd=path.parent.absolute(),
                progress_bar=False,
                shutdown_kernel="immediate",
                kernel_manager_class=Manager,
                extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
            )
        except papermill.PapermillExecutionError as error:
            number = error.cell_index + 1 - bool(parameters)  # papermill injects a cell
            message = f"{path}, cell {number}: {error.ename}: {error.evalue}"
            if error.ename == "InputError":
                message = f"{path}, cell {number}: {error.evalue}"
            elif error.ename != "TooLittleSpeechError":
                message = "\n".join([*error.traceback, message])
            raise NotebookError(message, error.ename) from None
    listing = "".join(output.text for output in notebook.cells.pop().outputs)
    notebook.metadata = nbformat.read(path, 4).metadata
    return Executed(notebook, sorted(map(Path, json.loads(listing))))
