import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from ringcrawl.node.cli.commands import ringcrawl
from ringcrawl.node.config.settings import SHARED


def help_of(*command):
    return CliRunner().invoke(ringcrawl, [*command, "--help"]).output


@pytest.mark.parametrize("command", ["crawl", "check", "set"])
def test_each_setting_is_listed_under_a_subject(command):
    _, *parts = re.split(r"(?m)^(\w[\w ]+):$", help_of(command))
    sections = {
        name: re.findall(r"(?m)^  (?:-\w, )?--([\w-]+)", text)
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    }
    general = sections.pop("Options")
    assert {name.replace("_", "-") for name in SHARED} <= {flag for flags in sections.values() for flag in flags}
    assert sections["Limits"] == ["max-depth", "max-pages", "max-pages-per-host"]
    # Settings that name no subject go under their plug-in's name.
    assert sections["Search"] == ["index", "query-log", "semantic", "semantic-model"]
    assert "quiet" in general and len(general) <= 12
    assert ("auth" in sections["Logins and network"]) == (command != "set")


def test_each_command_shows_its_own_defaults():
    def default(command):
        return re.search(r"(?s)--no-sitemaps +Find[^.]+\.(\s+\[default:\s+(\w+))?", help_of(command))[2]

    assert [*map(default, ("crawl", "check", "set"))] == ["on", "off", None]


def test_completion_in_bash_as_the_help_describes_it():
    script = (
        re.search(r"eval .*", help_of())[0]
        + """
        for line in "ringcrawl cra" "ringcrawl crawl --max-d" "ringcrawl crawl --scope p"; do
            COMP_WORDS=($line) COMPREPLY=()
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _ringcrawl_completion ringcrawl
            echo "${COMPREPLY[*]}"
        done"""
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    bash = subprocess.run(["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert bash.stdout.splitlines() == ["crawl", "--max-depth", "page prefix"], bash.stderr
