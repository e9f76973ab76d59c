"""Calibration finds the values that a chip's times were made with, from files as people save them."""

import random

import pytest

from chipsandbox.cli.main import main
from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.formats.measurements import read_measurements
from chipsandbox.core.studies.calibration import folds

CLEAN = "m,n,k,time_us\n1,2048,4096,12.5\n512,1024,64,1234.75\n"


def read(tmp_path, text, encoding="utf-8", chip=None):
    (tmp_path / "times.csv").write_bytes(text.encode(encoding))
    rows = read_measurements(tmp_path / "times.csv", None, chip)
    return [(row.work.params["m"], row.shape, pytest.approx(row.time_s)) for row in rows]


def test_the_command_recovers_a_known_calibration(tmp_path, capsys):
    true = {
        "calibration.matrix_efficiency": 0.82,
        "calibration.dram_efficiency": 0.84,
        "calibration.launch": 4e-6,
    }
    chip, pick = load_chip("starter").with_values(true), random.Random(0)
    shapes = [[2 ** pick.randint(4, 13) for _ in "mnk"] for _ in range(40)]
    lines = [
        f"{m},{n},{k},{simulate(chip, load_workload('gemm', m=m, n=n, k=k)).time_s}" for m, n, k in shapes
    ]
    (tmp_path / "times.csv").write_text("\n".join(["m,n,k,time_s", *lines]))
    fits = [f"--fit={path.partition('.')[2]}" for path in true]
    with pytest.raises(SystemExit, match="0"):
        main(
            ["calibrate", "starter", str(tmp_path / "times.csv"), "--out", str(tmp_path / "fit.toml"), *fits]
        )
    fitted = load_chip(tmp_path / "fit.toml").calibration
    assert (fitted.matrix_efficiency, fitted.dram_efficiency) == pytest.approx((0.82, 0.84), rel=0.03)
    assert fitted.launch.at(1e9) == pytest.approx(4e-6, rel=0.05)
    assert fitted.error < 0.02 and "40 measurements in times.csv" in fitted.basis
    assert "Mean error" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        ("My runs\n\n" + CLEAN.replace(",", ";").replace(".", ","), "utf-8-sig"),
        ('K,N,M,Time (µs),note\n4096,2048,1,12.5,\n64,"1,024",512,"1,234.75",slow\n', "cp1252"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [(1, (2048, 4096), 12.5e-6), (512, (1024, 64), 1234.75e-6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m,n,time_us\n1,2,3\n", "needs a header"),
        (CLEAN + "1,2,3,-4\n", "line 4: time_us is '-4'"),
        (CLEAN + '1,2,3,"4,500"\n', "line 4: .* either mark"),
        (CLEAN + "1,0,3,4\n", "line 4: .*n"),
        ("chip,m,n,k,time_us\na,1,1,1,1\nb,1,1,1,1\n", "several chips; choose one of 'a', 'b'"),
        pytest.param(f"chip,m,n,k,time_us\na,1,1,1,1\n{'b' * 5000},1,1,1,1\n", r"'b{56}\.\.\.$", id="long"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(SandboxError, match=message):
        read(tmp_path, text)


def test_rows_of_one_weight_shape_share_a_fold(tmp_path):
    (tmp_path / "times.csv").write_text(
        "m,n,k,time_us\n" + "".join(f"{m},{n},8,1\n" for m in (1, 2) for n in range(1, 11))
    )
    fold = folds(read_measurements(tmp_path / "times.csv", None)).tolist()
    assert fold[:10] == fold[10:] and sorted(fold[:10]) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
