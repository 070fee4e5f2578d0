# SPDX-License-Identifier: GPL-2.0
"""Services for simulated enclaves. A module shares one, and each test has an instance in it."""

import itertools
from types import SimpleNamespace

import pytest
from rkt_io.production.mock_platform import MockPlatform
from support.key_service import key_service
from support.postgres_server import PostgresServer
from support.simulated_enclave import IMAGE, SimulatedEnclave, add, made_up_bundle

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="module")
def url():
    """That of PostgreSQL, in the modules that replace this."""


@pytest.fixture(scope="module")
def service(tmp_path_factory, url):
    with key_service(tmp_path_factory.mktemp("service"), MockPlatform(), url) as made:
        yield made


@pytest.fixture(scope="module")
def server(service):
    with service.server() as running:
        yield running


@pytest.fixture
def app(service, server):
    """A new instance with one disk. start() returns a run of it, once any lease has run out."""
    name, bundle = f"app{next(NUMBERS)}", made_up_bundle(service, more='secret-files = "token"')
    add(service, name, bundle, token=b"secret marker")

    def enclave(*found, bundle=bundle, name=name):
        return SimulatedEnclave(service.platform, bundle, name, *(found or [IMAGE]))

    def start(*found, **changes):
        service.let_leases_run_out()
        return enclave(*found, **changes).start(server.address)

    return SimpleNamespace(name=name, bundle=bundle, enclave=enclave, start=start)
