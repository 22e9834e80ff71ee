import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rog_models import InputError, Interaction
from rog_models.body.skeleton import body_height
from rog_models.datafile import read_data
from rog_models.geometry.furniture import demo_object
from rog_tools.cli import main
from rog_tools.commands.job import Job
from rog_tools.commands.job_list import JobList
from rog_tools.commands.outputs import check_outputs
from rog_tools.summary import one_line


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo_object().export("chair.stl")


def refusal(*args):
    with pytest.raises(SystemExit) as caught:
        main(args)
    assert caught.value.code.startswith("rog: ") and "\n" not in caught.value.code
    return caught.value.code


def test_help_is_quick_because_it_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "rog_tools.cli", "--help"], capture_output=True, text=True
    )
    assert all(command in run.stdout for command in ("generate", "export", "rig", "view", "demo"))
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "tyro" in imported and not imported & {"torch", "numba", "viser", "trimesh", "rclpy"}


def test_generate_passes_its_options_on_and_says_what_it_made(capsys):
    demo_object().apply_scale(1000).export("mm.stl")
    places = ["--object-at", "-1", "2", "0.5", "--via", "0", "2.3", "--goal", "1", "2"]
    more = ["--units", "mm", "--up", "z", "--seed", "4", "--count", "2", "--height", "1.6"]
    main(["generate", "mm.stl", "Carry the chair", "-o", "new/a.npz", "-o", "a.smplx.npz", *places, *more])
    first, second = (Interaction.load(f"new/a-{number}.npz") for number in (1, 2))
    assert (first.seed, second.seed, Path("a-2.smplx.npz").exists()) == (4, 5, True)
    np.testing.assert_allclose(first.anchor_path[[0, -1], :2], [(-1, 2), (1, 2)], atol=0.02)
    assert body_height(first.rest_offsets) == pytest.approx(1.6, abs=1e-3)
    said = capsys.readouterr().out
    assert all(
        part in said for part in (first.actions[0], "seed       4", "0.88 m, read with units mm and up z", "slide")
    )


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["chair.stl"], "a mesh and a command"),
        (["chair.stl", "lift it"], "-o motion.glb"),
        (["gone.stl", "lift it", "-o", "a.npz"], "gone.stl does not exist"),
        (["chair.stl", "lift it", "-o", "a.fbx"], ".glb, .bvh"),
        (["chair.stl", "lift it", "-o", "a.glb", "--avatar", "a.glb"], "overwrite an input"),
        (["chair.stl", "lift it", "-o", "a.glb", "--betas", "1"], "needs --smplx-model"),
        (["chair.stl", "lift it", "-o", "a.glb", "--avatar", "me.fbx"], "Blender converts"),
        (["chair.stl", "do a backflip", "-o", "a.glb"], "lift"),
        (["--jobs", "gone.yaml"], "Cannot read gone.yaml"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(args, words):
    assert words in refusal("generate", *args)
    assert [path.name for path in Path().iterdir()] == ["chair.stl"]


def test_export_refits_to_a_height_and_names_what_it_cannot_read(clip):
    clip.save("clip.npz")
    main(["export", "clip.npz", "-o", "short.npz", "--height", "1.6"])
    short = Interaction.load("short.npz")
    assert body_height(short.rest_offsets) == pytest.approx(1.6, abs=1e-3)
    np.testing.assert_allclose(short.object_position, clip.object_position, atol=0.02)
    assert "Cannot read chair.stl" in refusal("export", "chair.stl", "-o", "a.glb")
    assert "chair.stl" in refusal("export", "clip.npz", "-o", "chair.stl/a.glb")


def test_a_job_list_goes_on_past_bad_jobs_and_reports_them(capsys):
    Path("lists").mkdir()
    jobs = [
        {"mesh": "../chair.stl", "command": "lift it", "output": "1.npz", "gaol": [1, 0]},
        {"mesh": "../chair.stl", "command": "lift it", "output": "2.npz", "goal": "there"},
        {"mesh": "../chair.stl", "command": "lift it", "output": "3.npz"},
        {"mesh": "../chair.stl", "command": "push it", "output": "3.npz"},
        "chair.stl",
    ]
    Path("lists/jobs.yaml").write_text(yaml.dump(jobs))
    assert "4 of 5 jobs failed: 1, 2, 4, 5" in refusal("generate", "--jobs", "lists/jobs.yaml", "--seed", "7")
    made = Interaction.load("lists/3.npz")
    assert (made.command, made.seed) == ("lift it", 7)
    said = capsys.readouterr().err
    assert all(part in said for part in ("job 1: 'gaol' is not an option", "`goal`", "job 4: Job 3 already writes"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["in-2.glb", "lift it", "-o", "in.glb", "--count", "2"], "an input, in-2.glb"),
        (["in-2.glb", "lift it", "-o", "here/in-2.glb"], "an input, in-2.glb"),
        (["link.glb", "lift it", "-o", "new/../in-2.glb"], "an input, link.glb"),
        (["chair.stl", "lift it", "-o", "a.npz", "-o", "here/a.npz"], "another output, a.npz"),
    ],
)
def test_an_output_is_no_other_file_of_the_request_however_it_is_spelled(args, words):
    Path("in-2.glb").write_text("mine")
    Path("link.glb").symlink_to("in-2.glb")
    Path("here").symlink_to(".")
    assert words in refusal("generate", *args)
    assert Path("in-2.glb").read_text() == "mine"


@pytest.mark.parametrize(
    ("model", "file", "text", "image"),
    [
        ("chair.obj", "wood.mtl", "map_Kd my chair.png", "my chair.png"),
        ("chair.gltf", "chair.gltf", '{"uri": "my%20chair.png"}', "my chair.png"),
        ("meshes/chair.dae", "meshes/chair.dae", "<init_from>../chair.png</init_from>", "chair.png"),
    ],
)
def test_a_picture_does_not_replace_the_meshs_texture(model, file, text, image):
    Path("meshes").mkdir()
    for name in model, file, image, "air.png":
        Path(name).write_text(text)
    assert f"a texture of {model}" in refusal("generate", model, "lift it", "-o", image)
    check_outputs([Path("air.png")], [Path(model)])


def test_nested_yaml_aliases_are_refused_without_being_expanded():
    nested = "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    Path("jobs.yaml").write_text(f"- &a0 x\n{nested}- up: *a12\n")
    with pytest.raises(InputError, match="`up`"):
        JobList(Path("jobs.yaml"), Job()).start(14)


@pytest.mark.parametrize(
    ("first", "second", "failing", "words"),
    [
        ({"output": "o.npz", "count": 2}, {"output": "o-1.npz"}, 2, "Job 1 already writes o-1.npz"),
        ({"output": "o-2.smplx.npz"}, {"output": "o.smplx.npz", "count": 3}, 2, "Job 1 already writes"),
        ({"output": "o.npz"}, {"output": "here/o.npz"}, 2, "Job 1 already writes"),
        ({"output": "b.glb"}, {"mesh": "b.glb", "output": "o.npz"}, 1, "an input of job 2"),
        ({"output": "b.glb"}, {"avatar": "here/b.glb", "output": "o.npz"}, 1, "an input of job 2"),
        ({"after": "old.npz", "output": "o.npz"}, {"output": "old.npz"}, 2, "an input of job 1"),
        ({"output": "o.npz"}, {"after": "o.npz", "output": "next.npz"}, None, ""),
        ({"output": "o.npz", "count": 2}, {"output": "o.npz"}, None, ""),
    ],
)
def test_jobs_overwrite_none_of_each_others_files(first, second, failing, words):
    Path("here").symlink_to(".")
    Path("jobs.json").write_text(json.dumps([first, second]))
    jobs = JobList(Path("jobs.json"), Job())
    for number in jobs.numbers:
        with pytest.raises(InputError, match=words) if number == failing else nullcontext():
            jobs.start(number)


def test_a_job_does_not_continue_from_the_stale_file_of_a_job_that_failed(clip, capsys):
    clip.save("o.npz")
    jobs = [{"mesh": "gone.stl", "output": "o.npz"}, {"mesh": "chair.stl", "after": "o.npz", "output": "next.npz"}]
    Path("jobs.json").write_text(json.dumps([job | {"command": "lift it"} for job in jobs]))
    assert "2 of 2 jobs failed" in refusal("generate", "--jobs", "jobs.json")
    assert "job 1 failed to write" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_job_lists_read_alike_however_they_are_saved(encoding):
    entry = {"Mesh": "st\u00fchl.obj", "command": "no", "seed": 10, "object-at": [1, 2], "up": [0, 1, 0], "goal": None}
    Path("a.JSON").write_text(json.dumps([entry], indent="\t", ensure_ascii=False), encoding, newline="\r\n")
    text = (
        "# Mine\n- Mesh: st\u00fchl.obj\n  command: no\n  seed: 10\n  object-at: [1, 2]\n  up: [0, 1, 0]\n  goal:\n\n"
    )
    Path("a.yml").write_text(text, encoding, newline="\r\n")
    expected = Job(mesh=Path("in/st\u00fchl.obj"), command=("no",), seed=10, object_at=(1, 2), up="0,1,0", count=3)
    for name in "a.JSON", "a.yml":
        assert Job(count=3).overridden(read_data(Path(name), list)[0], Path("in")) == expected


def test_a_forgotten_dash_does_not_merge_two_jobs():
    Path("jobs.yaml").write_text("- mesh: a.obj\n  command: lift it\n  mesh: b.obj\n")
    with pytest.raises(InputError, match=r"'mesh' more than once, as 'a.obj' and 'b.obj'"):
        read_data(Path("jobs.yaml"), list)


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5), st.lists, max_leaves=5
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.dictionaries(st.sampled_from(sorted(Job.__dataclass_fields__)), VALUES | st.just("~nobody-here/a"), max_size=3)
)
def test_any_entry_is_a_job_or_a_refusal_on_one_line(entry):
    try:
        job = Job().overridden(entry, Path())
    except InputError as error:
        assert one_line(str(error)).isprintable() and any(name in str(error) for name in entry)
    else:
        assert isinstance(job.count, int) and all(isinstance(path, Path) for path in job.output)
