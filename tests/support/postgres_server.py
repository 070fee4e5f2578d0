# SPDX-License-Identifier: GPL-2.0
"""Debian's PostgreSQL server on loopback, from the tree that the enclave's tests use too."""

import itertools
import os
import signal
import subprocess
import time

import psycopg

from support.debian_trees import debian_tree
from support.key_service import unused_port
from support.process import run

PASSWORD = "password-marker"


class PostgresServer:
    def __init__(self, folder):
        tree = debian_tree("postgres")
        self._programs, self.data = tree / "usr/lib/postgresql/15/bin", folder / "data"
        self._log = folder / "log"
        # It refuses to be root. The tree has the libraries that the host lacks.
        libraries = f"/usr/lib/x86_64-linux-gnu:{tree}/usr/lib/x86_64-linux-gnu"
        self._prefix = ["env", f"LD_LIBRARY_PATH={libraries}"]
        if not os.geteuid():
            self._prefix[:0] = ["unshare", "--map-user=65534", "--map-group=65534"]
        self._port, self._numbers = unused_port(), itertools.count()
        (folder / "password").write_text(PASSWORD)
        run(
            *(*self._prefix, self._programs / "initdb", "--no-sync", "--no-locale", "-E", "UTF8"),
            *("-U", "keys", "--auth=scram-sha-256", f"--pwfile={folder}/password", self.data),
        ).check()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def url(self, name):
        return f"postgresql://keys:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def start(self):
        options = ("-D", self.data, "-p", str(self._port), "-h", "127.0.0.1", "-k", "")
        with self._log.open("ab") as log:
            command = [*self._prefix, self._programs / "postgres", *options]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while True:
            try:
                return psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                assert self._process.poll() is None, self._log.read_text()
                assert time.monotonic() < deadline, self._log.read_text()
                time.sleep(0.05)

    def crash(self):
        """Its immediate shutdown, after which it must recover from its log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        name = f"keys{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
