import gc
import os
import signal

import pytest

pytest.register_assert_rewrite("tests.support.command")

from tests.support import command  # noqa: E402

# Here and not in a fixture, so that fixtures of any scope are free of them too.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
for name in [name for name in os.environ if name.startswith("RINGCRAWL_") and name != "RINGCRAWL_CHROMIUM"]:
    del os.environ[name]
# Or each of the many processes that the tests start would compile an editable install anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell's background job ignores Ctrl-C, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The collector need not go through all that the tests have imported, again and again."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in its own folder, sees none of the user's state, and leaves no command running."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / f"{tmp_path.name}.state"))
    yield
    while command.started:
        command.started.pop().discard()
