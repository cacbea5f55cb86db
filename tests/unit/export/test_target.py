import errno
from pathlib import Path

import pytest

from ringcrawl.node.cli.common import InterruptError
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.source import Options
from ringcrawl.node.export.target import Target


def fill(*names, form="markdown", error=None, whole=True, **how):
    target = Target("out", form)
    target.whole = lambda: whole
    with target.folder(**how) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text("new")
        if error:
            raise error


def listing():
    return {str(path.relative_to("out")) for path in Path("out").rglob("*")} - {".ringcrawl-files"}


@pytest.mark.parametrize("error", [InterruptError(2), OSError(errno.ENOSPC, "full")])
def test_a_failure_leaves_what_was_there(error):
    Path("pages").write_text("old")
    with pytest.raises(type(error)), Target("pages").stream() as file:
        file.write(b"half" * 2**17)
        raise error
    with pytest.raises(type(error)):
        fill("a", error=error)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"pages": "old"}
    fill("a")
    with pytest.raises(type(error)):
        fill("b", error=error)
    assert listing() == {"a"}


def test_a_folder_loses_only_the_stale_files_of_its_format():
    fill("a", "sub/b")
    fill("picture", form="thumbnails")
    Path("out/mine").write_text("mine")
    Path("out/.ringcrawl.part").mkdir()
    fill("c", whole=False)
    fill("d", update=True, gone=["a", "mine"])
    assert listing() == {"sub", "sub/b", "c", "d", "mine", "picture"}
    fill("c")
    assert listing() == {"c", "mine", "picture"}
    with pytest.raises(RingcrawlError, match="not from an export"):
        fill("mine")
    assert Path("out/mine").read_text() == "mine"


def test_one_export_at_a_time():
    with Target("out").folder(), pytest.raises(RingcrawlError, match="another export"):
        fill("a")


def test_an_empty_export_deletes_nothing():
    fill("a")
    fill()
    assert listing() == {"a"}


def test_a_folders_name_is_refused_for_a_file():
    with pytest.raises(RingcrawlError, match="out/ names a folder"):
        Output("out/", "jsonl", Options())
