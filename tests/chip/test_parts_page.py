import re
import runpy

from support.checkout import CHECKOUT

from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.formats.designs.reader import loads

DOCS = CHECKOUT / "docs"
PAGE = (DOCS / "parts.md").read_text("utf-8")


def test_the_page_is_current():
    generator = runpy.run_path(str(DOCS / "generate_parts.py"))
    assert generator["page"]() == PAGE, "run `python docs/generate_parts.py`"


def test_its_design_is_a_working_chip():
    chip = loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    assert list(resolve(chip).parts) == ["mxu", "vmem", "hbm"]
