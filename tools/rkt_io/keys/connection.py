# SPDX-License-Identifier: GPL-2.0
"""A connection from an enclave: frames of a bounded size, in the clear and then through TLS.

asyncio's own TLS sets 256 KiB aside for each connection, which strangers must not be able to make
us do. This holds only what has arrived, and reads no more than is asked for.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..production.channel import SIZE

Result = TypeVar("Result")

CHUNK_SIZE = 16 << 10
# All that an enclave says through TLS is well under this.
MAX_TLS_BYTES = 128 << 10


class Broken(ConnectionError):
    """The peer hung up, or does not follow the protocol."""


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        self._peer, self._loop = peer, asyncio.get_running_loop()
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls: ssl.SSLObject | None = None
        self._allowance = MAX_TLS_BYTES

    async def _receive_raw(self, most: int) -> bytes:
        # sock_recv() does not yield while there is data, so a fast peer would have us to itself.
        await asyncio.sleep(0)
        if not (data := await self._loop.sock_recv(self._peer, min(most, CHUNK_SIZE))):
            raise Broken("it hung up")
        return data

    async def _flush(self) -> None:
        if self._outgoing.pending:
            await self._loop.sock_sendall(self._peer, self._outgoing.read())

    async def _drive(self, step: Callable[[], Result]) -> Result:
        while True:
            try:
                result = step()
            except ssl.SSLWantReadError:
                await self._flush()
                self._allowance -= self._incoming.write(await self._receive_raw(CHUNK_SIZE))
                if self._allowance < 0:
                    raise Broken("it sent too much") from None
            else:
                await self._flush()
                return result

    async def start_tls(self, context: ssl.SSLContext) -> bytes:
        """We are the client, as `rkt-io provision` is. Returns the peer's certificate."""
        self._tls = context.wrap_bio(self._incoming, self._outgoing)
        await self._drive(self._tls.do_handshake)
        return self._tls.getpeercert(binary_form=True) or b""

    async def receive(self, size: int) -> bytes:
        data = bytearray()
        while left := size - len(data):
            if not self._tls:
                data += await self._receive_raw(left)
            elif piece := await self._drive(partial(self._tls.read, left)):
                data += piece
            else:
                raise Broken("it hung up")
        return bytes(data)

    async def receive_frame(self, most: int) -> bytes:
        (size,) = SIZE.unpack(await self.receive(SIZE.size))
        if size > most:
            raise Broken(f"it announced {size} bytes")
        return await self.receive(size)

    async def send(self, data: bytes) -> None:
        assert self._tls
        await self._drive(partial(self._tls.write, data))
