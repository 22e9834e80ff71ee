import os
import subprocess
import sys

import open_clip
import pytest
import torch
from safetensors.torch import load_file

from rog_models.errors import WeightsError
from rog_models.language import clip as clip_module
from rog_models.language.clip import CHECKPOINT, REPOSITORY, ClipText

MODEL = "ViT-B-32-quickgelu"


def test_embeddings_are_those_of_the_whole_open_clip_model():
    texts = ["push the box", "", "Überstuhl 椅子", "lift it " * 60]
    assert open_clip.get_pretrained_cfg(MODEL, "openai")["hf_hub"].strip("/") == REPOSITORY
    with torch.device("meta"):
        model = open_clip.CLIP(**open_clip.get_model_config(MODEL))
    model.load_state_dict(load_file(clip_module._checkpoint()), assign=True)
    model.attn_mask = torch.full((77, 77), -torch.inf).triu(1)
    with torch.no_grad():
        expected = model.eval().encode_text(open_clip.tokenize(texts))
    for count in 1, 4:
        torch.testing.assert_close(ClipText().embed(texts[:count]), expected[:count], atol=1e-4, rtol=0)


def test_the_cache_is_bounded_and_cannot_be_changed_from_outside(monkeypatch):
    monkeypatch.setattr(clip_module, "CACHED_TEXTS", 2)
    clip = ClipText()
    first = clip.embed(["a", "b", "c", "a"])
    assert first.shape == (4, 512) and first.dtype == torch.float32
    assert clip._slot.cache_info().currsize == 2
    clip.embed(["a"]).zero_()
    assert torch.equal(clip.embed(["a"])[0], first[0])
    assert clip.embed([]).shape == (0, 512)


def test_a_bare_string_is_not_taken_for_its_letters():
    with pytest.raises(TypeError, match="list"):
        ClipText().embed("push")


def test_damaged_weights_are_named(tmp_path, monkeypatch):
    (path := tmp_path / CHECKPOINT).write_bytes(b"junk")
    monkeypatch.setattr(clip_module, "_checkpoint", lambda: str(path))
    with pytest.raises(WeightsError, match="damaged"):
        clip_module._tower.__wrapped__(torch.device("cpu"))


def test_cached_weights_need_no_download(monkeypatch):
    path = clip_module._checkpoint()
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None, raising=False)
    assert clip_module._checkpoint() == path


def test_missing_weights_say_how_to_get_them(tmp_path):
    code = "from rog_models.language.clip import _checkpoint; _checkpoint()"
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert "WeightsError" in result.stderr and f"hf download {REPOSITORY}" in result.stderr
