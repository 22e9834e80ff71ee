"""What a request asks for, one action at a time. Words and options both become `Step`s."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Step:
    """One action, and how it is to be done."""

    action: str
    hands: Literal["both"] | None = None
