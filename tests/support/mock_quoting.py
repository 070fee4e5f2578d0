# SPDX-License-Identifier: GPL-2.0
"""The mock of Intel's quoting service, in a thread."""

import contextlib
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from rkt_io.production.mock_aesm import MockAesm
from rkt_io.production.mock_platform import MockPlatform


@contextlib.contextmanager
def quoting_service(kind: type[MockAesm] = MockAesm) -> Iterator[MockAesm]:
    """A mock on a socket of its own. The path of pytest's folder may be too long for one."""
    with (
        tempfile.TemporaryDirectory(prefix="rkt-io-") as folder,
        kind(Path(folder, "aesm"), MockPlatform()) as server,
    ):
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
