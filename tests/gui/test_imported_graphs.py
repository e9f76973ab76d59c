"""Each framework's graph opens in the window."""

from pathlib import Path

from support.window import drop_files, settle

FIELD = Path(__file__).parents[1] / "importers" / "samples" / "field"


def test_graphs_open_by_a_drop_and_from_the_dialog(window, answers):
    drop_files(window, FIELD / "torch" / "mlp.pt2")
    assert window.session.result.flops == 15_728_640
    answers.append(str(FIELD / "stablehlo" / "scanned-convs.mlir"))
    window.opener.browse()
    assert settle(window).flops == 1_889_009_664
