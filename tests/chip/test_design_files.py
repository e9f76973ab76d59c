import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chipsandbox.core import SandboxError, load_chip, save_chip
from chipsandbox.core.chip import edits
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.formats.designs.reader import loads
from chipsandbox.core.formats.designs.writer import dumps
from chipsandbox.core.formats.text import comments_of
from chipsandbox.core.limits import MAX_DESIGN_BYTES
from chipsandbox.core.units import Delay, Rate

SAMPLE = Path(__file__).with_name("format-1.toml")
TEXT = SAMPLE.read_text("utf-8")
CHIP = load_chip(SAMPLE)


def test_the_frozen_sample_opens():
    expected = {
        "clock": 1.2e9,
        "compiler.tile": (128, 128, 64),
        "compiler.tile.qkv": (256, 128, 64),
        "mxu.dataflow": "os",
        "mxu.rate_bf16": 1,
        "tmem.columns": 256,
        "vmem.capacity": 4 * 2**20,
        "vmem.latency": None,
        "dma.issue_interval": Delay(20, in_clocks=True),
        "hbm.technology": "hbm3e",
        "hbm.energy": 72e-12,
        "ici.bandwidth": Rate(1e11),
        "calibration.dram_efficiency": 0.85,
    }
    assert {path: CHIP.value(path) for path in expected} == expected
    assert {part.kind for part in CHIP.core + CHIP.shared} == KINDS.keys() - {"network"}
    assert CHIP.workload == ("gemm", {"m": 512})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_from_other_systems_give_the_same_chip(tmp_path, encoding, line_end):
    path = tmp_path / "chip.toml"
    path.write_bytes(TEXT.replace("80 ns", "0.08 µs").replace("\n", line_end).encode(encoding))
    assert load_chip(path) == CHIP


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format = 1", "format = 2\nwarp_drive = true", "format 2.*update"),
        ("cores = 8", "coers = 8", "did you mean 'cores'"),
        ("buffers = 3", "bufers = 3", "did you mean 'buffers'"),
        ('capacity = "4 MB"', 'capcity = "4 MB"', "vmem.capcity.*did you mean 'capacity'"),
        ('capacity = "4 MB"', "capacity = 4 MB", 'did you mean capacity = "4 MB"'),
        ('capacity = "4 MB"', "capacity = “4 MB”", "straight quotes"),
        ('capacity = "16 MiB"', "capacity = nan", "l2.capacity.*not a size"),
        ('kind = "cache"', 'kind = "cash"', "did you mean 'cache'"),
        ('name = "l2"', 'name = "vmem"', "two parts"),
        ("asynchronous = true", "asynchronous = True", "did you mean asynchronous = true"),
        ('qkv = "256x128x64"', "qkv = [1, 2]", "m, n and k"),
        ("dram_efficiency = 0.85", "dram_efficiency = 85", "0.01 to 1"),
        ("[calibration]", "[calibraton]", "did you mean 'calibration'"),
        ("m = 512", "m = " + "[" * 5000, "nested deeper"),
        ("m = 512", "m" + ".m" * 5000 + " = 1", "nested deeper"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_gets_its_line_and_what_would_be_right(old, new, words):
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(SandboxError, match=f"mine.toml, line {line}: .*{words}"):
        loads(TEXT.replace(old, new, 1), "mine.toml")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "format = 1"),
        (b"\x89PNG\0\0", "not a text file"),
        (b"#" * (MAX_DESIGN_BYTES + 1), "limit of 128 KiB"),
    ],
    ids=["empty", "binary", "huge"],
)
def test_what_is_no_design_is_refused(tmp_path, content, words):
    (tmp_path / "chip.toml").write_bytes(content)
    with pytest.raises(SandboxError, match=words):
        load_chip(tmp_path / "chip.toml")


def test_an_edit_changes_only_its_line():
    assert dumps(CHIP.with_values({"mxu.rows": 32})) == TEXT.replace("rows = 64", "rows = 32")


def test_comments_follow_their_parts_through_edits_and_save_as(tmp_path):
    chip = CHIP.with_values({"cores": 4, "tmem.columns": 64, "l2.area": "auto", "hbm.bandwidth": "2 TB/s"})
    chip = edits.rename_part(edits.move_part(chip, "l2", "core", 0), "vmem", "pad")
    chip = edits.with_workload(chip.with_part("cache", "l3").without("vpu"), "gpt2")
    save_chip(chip, tmp_path / "other.toml")
    text = (tmp_path / "other.toml").read_text("utf-8")
    assert load_chip(tmp_path / "other.toml") == chip
    assert sorted(comments_of(text)) == sorted(comments_of(TEXT))
    assert '# From the floor plan\n[[core]]\nname = "l2"' in text
    assert '# Sized for two tiles\n[[core]]\nname = "pad"' in text


def test_comments_among_inline_tables_are_kept_too():
    chip = loads('format = 1\ncore = [\n  {name = "a", kind = "matrix_unit"},  # mine\n]\n')
    text = dumps(chip.with_values({"a.rows": 8}))
    assert (loads(text).value("a.rows"), comments_of(text)) == (8, ["# mine"])


def test_a_chip_from_no_file_round_trips():
    chip = Chip(name='<b>="x"\\', clock=1e9 / 3)
    for kind in KINDS:
        chip = chip.with_part(kind, name=f"{kind} #'é")
    assert loads(dumps(chip)) == chip


VALUES = [
    '"auto"',
    "0",
    "-1",
    "1e400",
    "inf",
    "9" * 5000,
    f"[0x{'f' * 5000}]",
    "[]",
    "{}",
    "{a = 1}",
    "1979-05-27",
    '""',
    "true",
    "2",
]
MUTATIONS = st.tuples(
    st.integers(0, TEXT.count("\n") - 1),
    st.sampled_from(["value", "line", "append"]),
    st.sampled_from(VALUES) | st.sampled_from(TEXT.split("\n")) | st.text("[]{}\"'#=.,\\ \nab1", max_size=8),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(MUTATIONS, min_size=1, max_size=3))
def test_a_mangled_design_is_refused_by_name_or_survives_saving(mutations):
    lines = TEXT.split("\n")
    for index, place, text in mutations:
        kept = {"value": lines[index].split("=")[0] + "= ", "line": "", "append": lines[index]}[place]
        lines[index] = kept + text
    try:
        chip = loads("\n".join(lines), "mine.toml")
    except SandboxError as error:
        assert str(error).startswith("mine.toml") and len(str(error)) < 500
    else:
        chip = chip.with_values({"cores": 3}).with_part("cache")
        assert loads(dumps(chip)) == chip


@pytest.mark.parametrize(("code", "words"), [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-only")])
def test_a_failed_save_says_why_and_keeps_the_old_file(tmp_path, monkeypatch, code, words):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    path = tmp_path / "chip.toml"
    save_chip(CHIP, path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(SandboxError, match=words):
        save_chip(CHIP.without("l2"), path)
    assert (load_chip(path), list(tmp_path.iterdir())) == (CHIP, [path])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and permissions")
def test_saving_follows_a_link_and_keeps_permissions(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.touch(0o600)
    link.symlink_to(real)
    save_chip(CHIP, link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, load_chip(real)) == (True, 0o600, CHIP)


# Each round forks a child that saves for ever, and kills it a little later than the round before.
KILLER = """
import os, signal, sys, time
from chipsandbox.core import load_chip, save_chip

path = sys.argv[1]
chips = [load_chip("edge"), load_chip("starter")]
for chip in chips:
    save_chip(chip, path)
seen = set()
for round in range(200):
    ready, tell = os.pipe()
    child = os.fork()
    while child == 0:
        for chip in chips:
            save_chip(chip, path)
            os.write(tell, b".")
    os.read(ready, 1)
    time.sleep(round * 3e-5)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(ready), os.close(tell)
    seen.add(chips.index(load_chip(path)))
print(len(seen))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_200_kills_while_saving_leave_a_whole_design(tmp_path):
    command = [sys.executable, "-c", KILLER, str(tmp_path / "chip.toml")]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (finished.stdout.strip(), finished.stderr) == ("2", "")
