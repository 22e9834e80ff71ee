"""The supplement's text-motion evaluator, which puts a caption and a motion of it near each other."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

from rog_models.diffusion.conditions import TEXT_WIDTH
from rog_models.diffusion.embedding import Scaler
from rog_models.geometry.rotations import inverted, to_6d
from rog_models.motion import Motion
from training.storage import load_tensors, reading, save_tensors

FORMAT_VERSION = 1
FEATURES = 216
EMBEDDING = 512


def features(motion: Motion) -> Tensor:
    """(T, 216): joints, their rotations, and the object's rotation and position, from where the person starts.

    The object's rotation counts from the first frame, because a mesh's own axes are arbitrary.
    """
    seen = motion.moved(inverted(motion.person[0]))
    parts = seen.joints, to_6d(seen.R_world_bone), seen.R_world_object @ seen.R_world_object[0].T, seen.anchor
    return torch.cat([part.flatten(1) for part in parts], -1)


class Evaluator(nn.Module):
    """Two stride-2 convolutions and a BiGRU for the motion, and a small head on frozen CLIP for the text."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scaler, self.text_scaler = Scaler(FEATURES), Scaler(TEXT_WIDTH)
        self.convolutions = nn.ModuleList(nn.Conv1d(inputs, width // 2, 4, 2, 1) for inputs in (FEATURES, width // 2))
        self.dropout = nn.Dropout(0.2)
        self.gru = nn.GRU(width // 2, width, batch_first=True, bidirectional=True)
        self.motion_head, self.text_head = _head(2 * width, width), _head(TEXT_WIDTH, width)

    def motions(self, clips: Sequence[Tensor]) -> Tensor:
        """(B, 512), from each clip's `features`. The padding changes nothing."""
        device, lengths = self.scaler.mean.device, torch.tensor([len(clip) for clip in clips])
        x = pad_sequence([self.scaler(clip.to(device)) for clip in clips], batch_first=True).mT
        for convolution in self.convolutions:
            x, lengths = self.dropout(nn.functional.leaky_relu(convolution(x), 0.2)), lengths // 2
            x = x * (torch.arange(x.shape[2]) < lengths[:, None, None]).to(x)
        last = self.gru(pack_padded_sequence(x.mT, lengths, batch_first=True, enforce_sorted=False))[1]
        return self.motion_head(torch.cat(list(last), -1))

    def texts(self, embeddings: Tensor) -> Tensor:
        """(B, 512), from CLIP's."""
        return self.text_head(self.text_scaler(embeddings.to(self.scaler.mean.device)))

    def save(self, path: Path) -> None:
        save_tensors(path, self.state_dict(), FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> "Evaluator":
        stored = load_tensors(path, FORMAT_VERSION)
        with reading(path, "a file that train_evaluator.py wrote"):
            evaluator = cls(stored["gru.weight_hh_l0"].shape[1])
            evaluator.load_state_dict(stored)
        return evaluator.eval().requires_grad_(False)


def _head(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.LeakyReLU(0.2), nn.Linear(width, EMBEDDING))
