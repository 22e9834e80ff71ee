import pytest

from rog_models import InputError, Interaction
from rog_ros import demo


def test_the_demo_writes_what_came_over_dds(tmp_path):
    clip = Interaction.load(demo.main(out=tmp_path / "demo.npz"))
    assert clip.actions == ("lift",) and clip.anchor_path[:, 2].max() > 0.1


def test_a_refusal_ends_the_demo(tmp_path):
    with pytest.raises(InputError, match="empty"):
        demo.main(command=" ", out=tmp_path / "demo.npz")
