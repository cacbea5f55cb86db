import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_pages_that_the_source_names_exist():
    named = {name for path in ROOT.glob("node/**/*.py") for name in re.findall(r"docs/\w+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert script["PAGE"].read_text() == script["reference"](), "run: python docs/make_reference.py"
