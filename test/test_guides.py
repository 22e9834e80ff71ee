"""The researchers' guide. The guides for ROS and for VR run with the tests of those parts."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_guide_for_researchers_works_from_start_to_end(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROG_CACHE", str(tmp_path / "cache"))
    for folder in "training", "rog_models":
        (tmp_path / folder).symlink_to(ROOT / folder)
    names = {}
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / "docs/guide-research.md").read_text(), re.M | re.S
    ):
        if language == "python":
            exec(code, names)
        else:
            subprocess.run([sys.executable, *shlex.split(code.replace("\\\n", ""))[1:]], check=True)
    assert re.search(r"starter: slip [\d.]+ mm.*\ntuned: slip", capsys.readouterr().out)
    assert Path("compare.png").exists() and json.loads(Path("scores.json").read_text())["paper"]
