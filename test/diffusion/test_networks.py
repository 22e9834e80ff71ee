import json
import shutil
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from rog_models import InputError, WeightsError
from rog_models.attention import PreNormLayer
from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import PLAN_FEATURES, Conditions, PlanFeature
from rog_models.diffusion.features import FULL_WIDTH, PAPER_WIDTH, Features
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.onnx_relation import OnnxRelation
from rog_models.diffusion.relation import RelationModel
from rog_models.diffusion.weights import STARTER, Weights
from rog_models.signals import smoothed


@pytest.fixture(scope="module")
def weights():
    return Weights.load()


def random_conditions(lengths):
    blank = Conditions.blank(len(lengths), max(lengths))
    noisy = {name: 0.1 * torch.randn_like(getattr(blank, name)) for name in ("key_points", "outline", "plan")}
    return blank._replace(length=torch.tensor(lengths), **noisy)


def test_the_paper_preset_has_the_papers_sizes():
    with torch.device("meta"):
        generator, relation = Generator(ModelConfig()), RelationModel(ModelConfig())
    assert generator.frame_width == PAPER_WIDTH == 288
    assert sum(parameter.numel() for parameter in generator.parameters()) == 17_980_704
    assert sum(parameter.numel() for parameter in relation.parameters()) == pytest.approx(28e6, rel=0.03)


@pytest.mark.parametrize("name", ["generator", "relation"])
def test_padding_and_other_clips_change_nothing(weights, name):
    torch.manual_seed(0)
    network, conditions, step = getattr(weights, name), random_conditions([13, 20]), torch.tensor([5, 900])
    x = torch.randn(2, 20, FULL_WIDTH) if name == "generator" else torch.randn(2, 20, 24, 24)
    alone = conditions.rows(slice(1))._replace(plan=conditions.plan[:1, :14])
    assert_close(network(x, step, conditions)[0, :13], network(x[:1, :14], step[:1], alone)[0, :13], atol=1e-3, rtol=0)


def test_the_pre_norm_layer_is_torchs_own():
    torch.manual_seed(0)
    layer = PreNormLayer(32, 4, 48, activation="gelu", batch_first=True, norm_first=True).eval()
    tokens, present = torch.randn(2, 9, 32), torch.arange(9) < torch.tensor([[9], [5]])
    expected = torch.nn.TransformerEncoderLayer.forward(layer, tokens, src_key_padding_mask=~present)
    assert_close(layer(tokens, present), expected)


def test_frames_give_back_the_motion(motion):
    track, points = smoothed(motion.object, 5), torch.randn(24, 3)
    frames = Features.unpack(Features.of(motion, track, points).pack(FULL_WIDTH))
    again = frames.motion(motion.offsets).moved(frames.track()).moved(track[0])
    assert_close(again.joints, motion.joints, atol=1e-4, rtol=0)
    assert_close(again.from_object(points), motion.from_object(points), atol=1e-4, rtol=0)


def test_onnx_agrees_with_torch_at_any_batch_and_length(weights):
    pytest.importorskip("onnxruntime", reason="the onnx extra is not installed")
    torch.manual_seed(0)
    onnx = OnnxRelation(weights.relation, torch.device("cpu"))
    for lengths in ([7], [40, 33, 12]):
        inputs = torch.randn(len(lengths), max(lengths), 24, 24), torch.tensor(lengths), random_conditions(lengths)
        assert not torch.allclose(onnx(*inputs), inputs[0], atol=1e-3)
        assert_close(onnx(*inputs), weights.relation(*inputs), atol=1e-3, rtol=0)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_does_not_fall_back_from_cuda(weights):
    onnxruntime = pytest.importorskip("onnxruntime", reason="the onnx extra is not installed")
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has CUDA")
    with pytest.raises(InputError, match="not using CUDA"):
        OnnxRelation(weights.relation, torch.device("cuda"))


def test_weights_survive_saving(weights, tmp_path):
    weights.save(tmp_path)
    again = Weights.load(tmp_path)
    assert (again.config, again.actions) == (weights.config, weights.actions)
    assert_close(again.generator.state_dict(), weights.generator.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("damage", ["missing", "truncated", "newer", "other size"])
def test_damaged_weights_are_refused(tmp_path, damage):
    folder = shutil.copytree(STARTER, tmp_path / "weights")
    config, generator = json.loads((folder / "config.json").read_text()), folder / "generator.safetensors"
    config["format_version"] += damage == "newer"
    config["model"]["layers"] += damage == "other size"
    (folder / "config.json").write_text(json.dumps(config))
    if damage == "missing":
        generator.unlink()
    if damage == "truncated":
        generator.write_bytes(generator.read_bytes()[:5000])
    with pytest.raises(WeightsError, match="version 3" if damage == "newer" else "Cannot load"):
        Weights.load(folder)


def test_a_new_plan_feature_is_a_row_that_old_weights_ignore(weights, monkeypatch, tmp_path):
    x, step, before = torch.randn(1, 20, FULL_WIDTH), torch.tensor([500]), random_conditions([20])
    expected = weights.generator(x, step, before)
    with monkeypatch.context() as patch:
        patch.setitem(PLAN_FEATURES, "mass", PlanFeature(2, lambda segment, frame, stride: frame.repeat(1, 2)))
        told = before._replace(plan=torch.cat([before.plan, torch.randn(1, 20, 2)], -1))
        assert told.plan.shape == Conditions.blank(1, 20).plan.shape
        assert torch.equal(Weights.load().generator(x, step, told), expected)
        config = replace(weights.config, plan_features=tuple(PLAN_FEATURES), layers=1)
        newer = replace(weights, config=config, generator=Generator(config))
        assert not torch.equal(
            newer.generator(x, step, told),
            newer.generator(
                x, step, told._replace(plan=told.plan * (torch.arange(told.plan.shape[-1]) < before.plan.shape[-1]))
            ),
        )
        newer.save(tmp_path)
    with pytest.raises(WeightsError, match="trained on mass"):
        Weights.load(tmp_path)


def test_the_starter_weights_are_small_enough_for_git():
    sizes = [path.stat().st_size for path in STARTER.iterdir()]
    assert max(sizes) <= 16 << 20 and sum(sizes) <= 24 << 20
