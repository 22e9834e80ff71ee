"""Captions to actions, actions to wordings, and wordings to a trained command reader."""

from training.words.captions import action_of
from training.words.commands import wordings
from training.words.fitting import train_reader

__all__ = ["action_of", "train_reader", "wordings"]
