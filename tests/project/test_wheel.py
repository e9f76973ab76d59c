"""The wheel, which is what pip installs from a git URL too."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from support.checkout import CHECKOUT, SOURCE_FOLDERS

from chipsandbox.core import load_chip, load_workload, simulate

BUILD = "from setuptools import build_meta; build_meta.build_wheel('dist')"
COMMAND = """
import sys
from importlib import metadata
import chipsandbox.core
assert chipsandbox.core.__file__.startswith(sys.argv[1]), chipsandbox.core.__file__
metadata.entry_points(group="console_scripts")["chipsandbox"].load()(sys.argv[2:])
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, because building writes beside the source."""
    copy = tmp_path_factory.mktemp("source")
    for folder in SOURCE_FOLDERS:
        shutil.copytree(CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, copy)
    return copy


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    build = subprocess.run([sys.executable, "-c", BUILD], cwd=source, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    folder = tmp_path_factory.mktemp("installed")
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def run_installed(installed, folder, *code_and_arguments):
    # -S leaves out the editable install, which a .pth file loads.
    path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    run = subprocess.run(
        [sys.executable, "-S", "-c", *code_and_arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return run


def files_in(root, folders):
    return {path.relative_to(root) for name in folders for path in (root / name).rglob("*") if path.is_file()}


def test_the_wheel_holds_every_file_of_the_source(source, installed):
    shipped = {path for path in files_in(installed / "chipsandbox", ["."]) if path.suffix != ".pyc"}
    assert shipped == files_in(source, SOURCE_FOLDERS)


def test_the_wheel_installs_nothing_outside_its_own_name(installed):
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"chipsandbox"}


def test_the_installed_app_finds_its_manual(installed, tmp_path):
    code = "from chipsandbox.gui.help import pages; print(pages.FOLDER, len(pages.read_pages()))"
    run = run_installed(installed, tmp_path, code)
    assert run.stdout == f"{installed / 'chipsandbox' / 'docs'} {len(list(CHECKOUT.glob('docs/*.md')))}\n"


def test_the_installed_command_runs_away_from_the_checkout(installed, tmp_path):
    expected = simulate(load_chip("tpu-v4"), load_workload("gpt2"))
    run = run_installed(installed, tmp_path, COMMAND, installed, "run", "tpu-v4", "gpt2", "--json")
    assert json.loads(run.stdout)["time_s"] == expected.time_s
