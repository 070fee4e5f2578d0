# SPDX-License-Identifier: GPL-2.0
"""The packages beyond the standard library, which only some commands need."""

import importlib.util

from ..host import Error

# What pip calls each module.
REQUIREMENTS = {"cryptography": "cryptography", "dcap_qvl": "dcap-qvl==0.7.0"}


def require(*modules: str) -> None:
    if missing := [module for module in modules if not importlib.util.find_spec(module)]:
        wanted = " ".join(REQUIREMENTS[module] for module in modules)
        raise Error(
            f"this command needs the Python package {' and '.join(missing)}; run `python3 -m venv "
            f"V && V/bin/pip install {wanted}`, and then start rkt-io with V/bin/python"
        )
