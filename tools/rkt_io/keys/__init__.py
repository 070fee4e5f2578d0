# SPDX-License-Identifier: GPL-2.0
"""The key service: starts enclaves without a person, and anchors their disks.

docs/internals/key-service.md has the protocol, and tests/keys/protocol.pml a model of it.
"""
