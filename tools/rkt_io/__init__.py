# SPDX-License-Identifier: GPL-2.0
"""The rkt-io command: disk images, signing, provisioning and debugging. None of it needs root.

cli.py is the way in, and commands/ has a module for each subcommand. Those leave the work to
the other folders. docs/internals/glossary.md explains the project's own terms.
"""

# The version of all of rkt-io. The Makefile, pyproject.toml and flake.nix read this line.
__version__ = "0.1.0"
