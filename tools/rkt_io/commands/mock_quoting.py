# SPDX-License-Identifier: GPL-2.0
"""rkt-io mock-quoting: serves made-up quotes, so that provisioning can be tried without SGX."""

import argparse
import json
from pathlib import Path

from ..host import Error
from . import Commands, add_command


def run(arguments: argparse.Namespace) -> None:
    from ..production.mock_aesm import MockAesm
    from ..production.mock_platform import MockPlatform

    socket, collateral = arguments.folder / "aesm.socket", arguments.folder / "collateral.json"
    arguments.folder.mkdir(exist_ok=True)
    for path in (socket, collateral):
        if path.exists():
            raise Error(f"{path} exists; remove it, unless another mock is using it")
    with MockAesm(socket, MockPlatform()) as server:
        try:
            collateral.write_text(json.dumps(server.platform.collateral()))
            print(f"listening on {socket}", flush=True)
            server.serve_forever()
        finally:
            socket.unlink(missing_ok=True)
            collateral.unlink(missing_ok=True)


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "mock-quoting",
        "stand in for Intel's quoting service, to rehearse under emulation",
        run,
        "Serves FOLDER/aesm.socket for `rkt-io-run --aesm` until it is stopped, and writes "
        "FOLDER/collateral.json for the commands that check quotes. Its quotes prove nothing.",
    )
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="is made if it is missing")
