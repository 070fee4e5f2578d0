# SPDX-License-Identifier: GPL-2.0
"""The experiments of the rkt-io, RAKIS, CNTR and VMSH papers. reproduce.py runs them.

An experiment (experiment.py) fills one or more panels, each a figure of a paper. It compares
systems (systems.py), such as native Linux and rkt-io, which run once each in every round
(rounds.py). A session (session.py) is one such run, and its clients run on the peer (peers.py).
"""
