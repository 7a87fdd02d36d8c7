"""Every command and snippet of the manual runs, unless the line above it says what it needs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- needs: (.*?) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_say_what_they_are_and_links_lead_somewhere(page):
    text = page.read_text()
    for needs, language, code in BLOCK.findall(text):
        assert needs in ("", "data", "hardware", "network"), code
        assert language in ("sh", "python", "yaml", "json", "text"), code
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", BLOCK.sub("", text)):
        target, _, anchor = link.partition("#")
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], anchor


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, demo_run, tmp_path, monkeypatch):
    shutil.copytree(demo_run.parent, tmp_path / "runs/demo")
    for name in ("examples", "tools"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "__main__"}
    for needs, language, code in BLOCK.findall(page.read_text()):
        lines = [line for line in code.replace("\\\n", " ").splitlines() if line.strip()]
        if needs:
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh" and all(line.startswith("unitax ") and not set(line) & set("|<>*$&;") for line in lines):
            for line in lines:  # in this process, which has imported torch already
                cli(*shlex.split(line, comments=True)[1:])
        elif language == "sh":
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
