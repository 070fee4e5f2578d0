# SPDX-License-Identifier: GPL-2.0
"""A relay on loopback between an enclave and our key service, which can lose what passes."""

import contextlib
import random
import selectors
import socket
import threading

from support.key_service import unused_port


class Relay:
    """Set `loss` and `repeats` for datagrams, and `at_turn` and `action` for the connections.

    A turn begins whenever the other side speaks. At that one, `action` runs once, and the
    connection is cut before the message has passed.
    """

    def __init__(self, server):
        self.loss = self.repeats = 0
        self.at_turn, self.action, self.acted = None, None, threading.Event()
        self.turns = 0
        self._server, self._chance = server, random.Random(4)
        self._selector, self._closing = selectors.DefaultSelector(), contextlib.ExitStack()
        address = ("127.0.0.1", unused_port())
        self.endpoint = f"127.0.0.1:{address[1]}"
        self._listener = self._watch(socket.create_server(address), self._accept)
        self._udp = self._watch(socket.socket(type=socket.SOCK_DGRAM), self._pass_datagram)
        self._udp.bind(address)
        self._enclave, self._speaker, self._earlier = None, None, {True: [], False: []}
        self._is_stopping, self._thread = False, threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_stopping = True
        self._thread.join()
        self._closing.close()

    def _watch(self, connection, handler):
        self._selector.register(self._closing.enter_context(connection), 1, handler)
        return connection

    def _run(self):
        while not self._is_stopping:
            for key, _ in self._selector.select(0.02)[:1]:
                key.data()

    def _accept(self):
        near = self._listener.accept()[0]
        try:
            far = socket.create_connection(self._server)
        except ConnectionError:
            return near.close()
        self.turns = 0
        for one, other in ((near, far), (far, near)):
            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._watch(one, lambda one=one, other=other: self._pass_bytes(one, other))

    def _pass_bytes(self, source, target):
        with contextlib.suppress(OSError):
            if data := source.recv(1 << 16):
                self.turns += source is not self._speaker
                self._speaker = source
                if self.turns != self.at_turn or self.acted.is_set():
                    return target.sendall(data)
                self.action()
                self.acted.set()
        for each in (source, target):
            self._selector.unregister(each)
            each.close()

    def _pass_datagram(self):
        data, sender = self._udp.recvfrom(2048)
        is_answer = sender == self._server
        self._enclave = self._enclave if is_answer else sender
        earlier, target = self._earlier[is_answer], self._enclave if is_answer else self._server
        earlier.append(data)
        if self._chance.random() >= self.loss:
            self._udp.sendto(data, target)
        if self._chance.random() < self.repeats:
            self._udp.sendto(self._chance.choice(earlier), target)
            # And one goes back to where it came from.
            self._udp.sendto(data, sender)
