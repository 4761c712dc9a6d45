"""Execute a notebook headless with papermill."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from gaomix.study.runner.cells import has_tag

_MAX_SOCKET_DIRECTORY_LENGTH = 64  # in bytes; a whole socket path may have about 100
#: Notebooks run side by side, so BLAS gets no threads. glibc keeps freed arrays for reuse.
_KERNEL_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(1 << 28),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 29),
}


class NotebookError(Exception):
    """A cell failed. The message names the notebook and the cell."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


def execute_notebook(path: Path, parameters: dict[str, Any], environment: dict[str, str]) -> Any:
    """Run a notebook in its own directory, under this Python whatever the user's Jupyter says."""
    source = nbformat.read(path, 4)
    for cell in source.cells:
        if has_tag(cell, "exercise"):
            cell.source = ""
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
            return papermill.execute_notebook(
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
            if error.ename in ("InputError", "CellError"):
                message = f"{path}, cell {number}: {error.evalue}"
            elif error.ename != "TooLittleSpeechError":
                message = "\n".join([*error.traceback, message])
            raise NotebookError(message, error.ename) from None
