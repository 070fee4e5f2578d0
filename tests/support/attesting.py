# SPDX-License-Identifier: GPL-2.0
"""What the tests of attestation and of production enclaves share."""

import socket
import sys

from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from rkt_io.images.protection.verity import append_tree
from rkt_io.production.bundle import HEADER, write_bundle
from rkt_io.production.configuration import read_configuration

from support import built, sgx_vector
from support.image import create_image
from support.process import run
from support.runtime import LOADER, SGX_MODE

# The mock quotes nothing else, and the emulator has no default socket.
EMULATED = ("--sgx", "emulated")
ATTEST = "/bin/attest-musl"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def read(name):
    return ("read", f"/dev/attestation/{name}")


def write(name, *pieces):
    return ("write", f"/dev/attestation/{name}", ",".join(piece.hex() for piece in pieces))


def words(*steps):
    return [word for step in steps for word in step]


def answers(result):
    """From tests/programs/sgx/attest.c: bytes for each step, or the number of its error."""
    lines = result.check().stdout.splitlines()
    return [int(line[6:]) if line.startswith("error ") else bytes.fromhex(line) for line in lines]


def rkt_io(*arguments, cwd=None):
    """With the interpreter of the tests, which has the packages that `provision` needs."""
    return run(sys.executable, built("bin/rkt-io"), *arguments, cwd=cwd)


def failure(result):
    """The one line of a command of rkt-io that failed."""
    assert result.status in (1, 2) and not result.stdout, result
    *warnings, line = result.stderr.splitlines()
    assert line.startswith("rkt-io: ") and all("warning" in each for each in warnings)
    return line


def sign(folder, text, name="app"):
    """Returns the path of the bundle."""
    key, configuration = folder / "signer.pem", folder / f"{name}.toml"
    key.write_bytes(sgx_vector.key())
    configuration.write_text(text)
    return write_bundle(read_configuration(configuration), key, folder / f"{name}.signed").path


def sign_again(bundle, output, offset, value):
    """As the host could: the same pages, with other bytes at an offset of SIGSTRUCT."""
    data = bytearray(bundle.read_bytes())
    sigstruct = memoryview(data)[HEADER.size - 1808 : HEADER.size]
    sigstruct[offset : offset + len(value)] = value
    key = load_pem_private_key(sgx_vector.key(), None)
    signed = bytes(sigstruct[:128]) + bytes(sigstruct[900:1028])
    signature = int.from_bytes(key.sign(signed, PKCS1v15(), SHA256()))
    modulus = key.public_key().public_numbers().n
    q1, square = divmod(signature**2, modulus)
    for at, number in ((516, signature), (1040, q1), (1424, square * signature // modulus)):
        sigstruct[at : at + 384] = number.to_bytes(384, "little")
    output.write_bytes(data)
    return output


def with_first_interface(bundle):
    """The version is not signed, and only the loader reads it."""
    data = bundle.read_bytes()
    magic, file_format, _, *rest = HEADER.unpack_from(data)
    bundle.write_bytes(HEADER.pack(magic, file_format, 1, *rest) + data[HEADER.size :])
    return bundle


def signed_command(bundle, image, *options, loader=LOADER):
    mode = () if "--sgx" in options else ("--sgx", SGX_MODE)
    return [loader, *mode, "--signed", bundle, *options, image]


def verity_image(path, programs=("busybox",)):
    """Returns the root hash."""
    return append_tree(create_image(path, list(programs))).root_hash
