# SPDX-License-Identifier: GPL-2.0
"""The types that describe an experiment. The modules that catalogue.py lists fill them in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from meter import Cost

from .disks import Data
from .roots import MAIN, Root
from .session import Session
from .systems import System


@dataclass(frozen=True)
class Panel:
    """One figure of a paper, named by its number there. Those of RAKIS start with an r.

    Those of CNTR and VMSH start with a t, and have numbers of ours.
    """

    name: str
    title: str
    unit: str
    # The unit of work, such as a request, for which exits and CPU time are given.
    operation: str
    # The paper's figures, from its own hardware.
    published: str
    lower_is_better: bool = False
    logarithmic: bool = False
    # Whether the plot says how many cores were idle, because its result depends on that.
    states_free_cores: bool = False


@dataclass(frozen=True)
class Reading:
    """One measured value. `case` tells a panel's groups of bars apart, such as read and write."""

    panel: Panel
    case: str
    value: float
    operations: float
    cost: Cost


@dataclass(frozen=True)
class Experiment:
    """Work that each system does, and that fills these panels. Ratios are to the first system."""

    panels: Sequence[Panel]
    method: str
    systems: Sequence[System]
    # One run, which raises if any request failed.
    measure: Callable[[Session], Iterable[Reading]]
    data: Data = field(default_factory=Data)
    has_network: bool = True
    root: Root = MAIN
    # The root file system of the client, if it needs another.
    peer_root: Root = MAIN

    @property
    def name(self) -> str:
        return "-".join(panel.name for panel in self.panels)
