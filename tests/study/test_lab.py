"""Each control in a real JupyterLab, in headless Chromium. ``-s`` prints the redraw times."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import pytest
import soxr
from playwright.sync_api import expect, sync_playwright

import gaomix

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[2]
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    for name in ("Makefile", "gaomix_core.py", "data", "docs", "figures", "results", "notebooks"):
        (home / name).symlink_to(ROOT / name)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = (
        f"--no-browser --allow-root --ip=127.0.0.1 --port={port} --IdentityProvider.token={token}"
    )
    offline = (
        "--LabApp.news_url=None --LabApp.extension_manager=readonly "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    variables = os.environ | {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    command = [
        "make",
        "lab",
        "ENV=active",
        f"LAB_OPTIONS=--expose-app-in-browser {options} {offline}",
    ]
    with subprocess.Popen(
        command, cwd=home, env=variables, stderr=subprocess.DEVNULL, start_new_session=True
    ) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            with sync_playwright() as playwright:
                flags = ["--disable-background-networking", "--disable-component-update"]
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=flags
                )
                yield (
                    home,
                    browser,
                    f"http://127.0.0.1:{port}/lab/tree/notebooks/{{}}?reset&token={token}",
                )
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def run_all_cells(lab, notebook, path):
    _, browser, address = lab
    nbformat.write(notebook, path)

    page = browser.new_page(viewport={"width": 1300, "height": 6000})
    page.goto(address.format(path.name))
    page.wait_for_function(IDLE, timeout=90_000)
    page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
    return page


def run_controls(lab, number, panel_count, extra_source="pass"):
    """Run a notebook's parameters, its setup cell and its controls, and nothing else."""
    home = lab[0]
    (path,) = home.glob(f"build/lab/notebooks/{number}_*.ipynb")
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    controls = [cell for cell in code[2:] if re.search(r"display_controls\(|Panel\(", cell.source)]
    notebook.cells = [*code[:2], nbformat.v4.new_code_cell(extra_source), *controls]
    page = run_all_cells(lab, notebook, path)
    boxes = page.locator(".jp-NotebookPanel:visible .widget-vbox")
    expect(boxes.nth(panel_count - 1)).to_be_visible(timeout=180_000)
    page.wait_for_timeout(500)
    page.wait_for_function(IDLE, timeout=90_000)
    return page, boxes


@pytest.mark.parametrize(("number", "panels"), [("01", 2), ("03", 1), ("04", 1), ("06", 1)])
def test_a_slider_changes_the_picture(lab, number, panels):
    page, boxes = run_controls(lab, number, panels)
    for box in boxes.all():
        picture, waits = box.locator("img.widget-image"), []
        for _ in range(3):
            before = picture.evaluate("async img => (await (await fetch(img.src)).blob()).size")
            source, started = picture.get_attribute("src"), time.perf_counter()
            box.locator(".noUi-handle").first.press("ArrowRight")
            if number == "06":
                box.get_by_role("button", name="Separate").click()
            page.wait_for_function(
                "([img, old]) => img.src != old", arg=[picture.element_handle(), source], polling=5
            )
            waits.append(time.perf_counter() - started)
            assert (
                picture.evaluate("async img => (await (await fetch(img.src)).blob()).size")
                != before
            )
        print(f"Notebook {number}: redrawn in {sorted(waits)[1]:.2f} s")
        box.screenshot(path=lab[0] / f"{number}.png")
    if number == "06":
        expect(box).to_contain_text("SI-SDR improves by")
        expect(box.locator("audio")).to_have_count(3)
        box.locator("select").nth(1).select_option(index=0)
        box.get_by_role("button", name="Separate").click()
        expect(box).to_contain_text("Pick two different speakers")
        expect(picture).to_be_hidden()
        expect(box.locator("audio")).to_have_count(0)
    page.close()


def test_an_uploaded_recording_is_separated_reviewed_and_downloaded(lab, sources, tmp_path):
    page, boxes = run_controls(lab, "14", 1, "import time; time.sleep(5)")
    box = boxes.first
    expect(page.get_by_text(re.compile(r"Took [56] s")).last).to_be_visible()
    # Eight channels take the file past the 10 MB at which Jupyter would drop the connection.
    mixture = np.tile(soxr.resample(sources.sum(axis=0), 8000, 96000), (8, 1))
    gaomix.write_wav(path := tmp_path / "o'brien & #1.wav", mixture, 96000)
    with page.expect_file_chooser() as chooser:
        box.get_by_role("button", name="Upload").click()
    chooser.value.set_files(path)
    expect(box.get_by_text(path.name, exact=True)).to_be_visible(timeout=30_000)
    box.get_by_label("Speakers").select_option(index=2)
    (separate := box.get_by_role("button", name="Separate")).dblclick()
    expect(separate).to_be_disabled()
    expect(box.locator(".widget-hprogress:visible")).to_have_count(1)
    expect(box.locator("audio")).to_have_count(0)
    expect(box).to_contain_text(f"{path.name} (0:04): 2 speakers", timeout=120_000)
    expect(separate).to_be_enabled()
    page.wait_for_function(
        "[...document.querySelectorAll('audio')].slice(0, 3).every(x => x.duration > 3.9)"
    )

    box.get_by_label("speaker-1").fill("<b>Ann")
    box.get_by_label("speaker-2").fill("Bo")
    box.get_by_label("Speaker", exact=True).first.select_option(label="A new speaker")
    box.get_by_role("button", name="Apply").click()
    expect(box).to_contain_text("Applied.", timeout=60_000)
    box.screenshot(path=lab[0] / "14.png")
    with page.expect_download() as download:
        box.get_by_role("link", name="Download all outputs").click()
    assert download.value.url.startswith("http")  # a file on disk, and no data in the page
    shutil.unpack_archive(download.value.path(), tmp_path / "out", "zip")
    outputs = {x.stem: gaomix.read_audio(x).samples for x in (tmp_path / "out").glob("*.wav")}
    assert "speaker-3" in outputs and outputs.keys() & {"_b_Ann", "Bo"}
    np.testing.assert_allclose(sum(outputs.values()), mixture, atol=1e-5)

    gaomix.write_wav(path := tmp_path / "silence.wav", np.zeros(8000), 8000)
    box.get_by_label("Recording").fill(str(path))
    box.get_by_label("Speakers").select_option(index=0)
    separate.click()
    expect(box).to_contain_text("silence.wav (0:01): No speech found", timeout=60_000)
    expect(box.locator("img, audio")).to_have_count(0)
    page.close()


def test_a_reader_sees_progress_feedback_and_errors_without_noise(lab):
    home = lab[0]
    (path,) = home.glob("build/lab/notebooks/12_*.ipynb")
    notebook = nbformat.read(path, 4)
    tagged = {tag: cell for cell in notebook.cells for tag in cell.metadata.get("tags", [])}
    tagged["example"].source = tagged["example"].source.replace("b**3", "c**3")
    tagged["exercise"].source = tagged["exercise"].source.replace("= ...", '= "no"')
    sweep = nbformat.v4.new_code_cell(
        "import os, time\n"
        "from gaomix.study.cell_timer import enable_cell_timer\n"
        "from gaomix.study.sweep import map_with_progress\n"
        "enable_cell_timer()"
    )
    slow = nbformat.v4.new_code_cell(
        '_ = map_with_progress("Waiting", time.sleep, [1] * 6 * os.cpu_count())'
    )
    notebook.cells = [sweep, slow, tagged["exercise"], tagged["solution"], tagged["example"]]
    page = run_all_cells(lab, notebook, path)
    outputs = page.locator(".jp-NotebookPanel:visible .jp-OutputArea-output")
    expect(outputs.first).to_contain_text(re.compile(r"Waiting: \d+ of \d+"), timeout=90_000)
    expect(outputs.last).to_contain_text("name 'c' is not defined", timeout=90_000)
    expect(outputs.last).not_to_contain_text("Traceback")
    expect(outputs.first).to_have_text(re.compile(r"^Took \d+ s\s*$"))
    expect(page.get_by_text("Your prediction is right.")).to_be_visible()
    page.screenshot(path=home / "12.png")
    page.close()
