"""Job lists over several processes and over a cluster, and their second runs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from rog_models import Interaction
from rog_models.geometry.furniture import block
from rog_tools.cli import main
from rog_tools.commands.workers import DEATH

JOBS = [
    {"mesh": "box.stl", "command": "carry it", "goal": [2, 1], "output": "out/1.npz"},
    {"after": "out/1.npz", "command": "push it", "output": "out/2.npz"},
    {"mesh": "box.stl", "command": "pull it", "output": "out/3.npz"},
    {"command": "walk", "output": "out/4.npz"},
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block((0.4, 0.4, 0.5)).export("box.stl")
    Path("jobs.json").write_text(json.dumps(JOBS))


def run(*options):
    main(["generate", "--jobs", "jobs.json", "--seed", "3", *options])
    return [Interaction.load(job["output"]).joint_positions for job in JOBS]


def written():
    return {path.stem: path.stat().st_mtime_ns for path in Path("out").iterdir()}


def test_a_second_run_makes_only_what_is_missing_or_has_changed(capsys):
    def made_anew(*options):
        before = written()
        run(*options)
        return sorted(name for name, time in written().items() if before.get(name) != time)

    run()
    assert made_anew() == [] and "Skipped 4" in capsys.readouterr().out
    Path("out/1.npz").unlink()
    assert made_anew() == ["1", "2"]
    block((0.4, 0.4, 0.6)).export("box.stl")
    assert made_anew() == ["1", "2", "3"]
    assert made_anew("--again") == made_anew("--pace", "1.1") == ["1", "2", "3", "4"]


def test_a_cluster_gives_what_one_process_does():
    from distributed import LocalCluster

    alone = run()
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        before, spread = written(), run("--again", "--cluster", cluster.scheduler_address)
    assert all(map(np.array_equal, alone, spread)) and not before.items() & written().items()


def test_workers_give_the_same_although_one_is_killed_and_one_job_always_kills(tmp_path):
    alone, before = run(), written()
    os.mkfifo("stuck.json")  # Whoever reads it waits there until this test kills them.
    Path("jobs.json").write_text(json.dumps([{"command": "walk", "path": "stuck.json", "output": "no.npz"}, *JOBS]))
    command = [sys.executable, "-m", "rog_tools.cli", "generate", "--jobs", "jobs.json", "--seed", "3", "--again"]
    with subprocess.Popen([*command, "--workers", "2"], stderr=subprocess.PIPE, text=True) as parent:
        for _ in range(2):
            with Path("stuck.json").open("w"):
                while not (readers := reading(parent.pid, tmp_path / "stuck.json")):
                    assert parent.poll() is None
                os.kill(readers[0].pid, signal.SIGKILL)
                while reading(parent.pid, tmp_path / "stuck.json"):
                    pass
        said = parent.communicate()[1]
    assert f"job 1: {DEATH}" in said and "1 of 5 jobs failed: 1." in said
    assert all(
        np.array_equal(Interaction.load(job["output"]).joint_positions, own)
        for job, own in zip(JOBS, alone, strict=True)
    )
    assert not before.items() & written().items()


def reading(pid, path):
    """The descendants of a process that have a file open."""
    links = ((child, Path(f"/proc/{child.pid}/fd").glob("*")) for child in psutil.Process(pid).children(recursive=True))
    return [child for child, own in links if str(path) in map(os.path.realpath, own)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["walk", "-o", "a.npz", "--workers", "2"], "need --jobs"),
        (["--jobs", "jobs.json", "--workers", "0"], "1 to 256"),
        (["--jobs", "jobs.json", "--workers", "2", "--cluster", "here"], "not both"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["generate", *options])


def test_another_file_of_the_records_name_is_left_alone():
    Path("jobs.json.written").write_text("my notes")
    with pytest.raises(SystemExit, match="not a record"):
        run()
    assert Path("jobs.json.written").read_text() == "my notes"
