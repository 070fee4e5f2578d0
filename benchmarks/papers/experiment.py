# SPDX-License-Identifier: GPL-2.0
"""What an experiment consists of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from .disks import Data
from .roots import MAIN, Root
from .session import Cost, Session
from .systems import System


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    unit: str
    # What exits and CPU time are counted by.
    operation: str
    # The paper's figures, from its own hardware.
    published: str
    lower_is_better: bool = False
    logarithmic: bool = False
    states_free_cores: bool = False


@dataclass(frozen=True)
class Reading:
    panel: Panel
    case: str
    value: float
    operations: float
    cost: Cost


@dataclass(frozen=True)
class Experiment:
    """Its panels come from the same runs. Ratios are to its first system."""

    panels: Sequence[Panel]
    method: str
    systems: Sequence[System]
    # One run, which raises if any request failed.
    measure: Callable[[Session], Iterable[Reading]]
    data: Data = field(default_factory=Data)
    has_network: bool = True
    root: Root = MAIN
    # A further root, for the client.
    peer_root: Root = MAIN

    @property
    def name(self) -> str:
        return "-".join(panel.name for panel in self.panels)
