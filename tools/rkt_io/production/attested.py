# SPDX-License-Identifier: GPL-2.0
"""Certificates that carry a quote, in the Confidential Computing Consortium's form for RA-TLS.

An extension holds, in CBOR, 60000([quote, claims]). The claims are a map, in which `pubkey-hash`
has the hash of the certificate's key. The quote's report data is the SHA-256 of the claims.
"""

import hashlib
import io
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from ..host import Error

EVIDENCE = x509.ObjectIdentifier("2.23.133.5.4.9")
QUOTE_TAG = 60000
# By their numbers in IANA's registry of hashes for named information.
HASHES = {1: "sha256", 7: "sha384", 8: "sha512"}
NEVER = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
# CBOR's major types.
NUMBER, BYTES, TEXT, ARRAY, MAP, TAG = 0, 2, 3, 4, 5, 6


@dataclass(frozen=True)
class Attested:
    key: object
    key_der: bytes
    # All of the extension.
    evidence: bytes
    quote: bytes
    # What the quote must have, to speak for the key.
    report_data: bytes


class Cbor(io.BytesIO):
    """Reads items of expected types. A general decoder would offer a hostile server far more."""

    def take(self, size: int) -> bytes:
        if size > len(self.getvalue()) - self.tell():
            raise ValueError("it is cut short")
        return self.read(size)

    def head(self, major: int) -> int:
        found, short = divmod(self.take(1)[0], 32)
        if found != major or short > 27:
            raise ValueError("it has an unexpected item")
        return short if short < 24 else int.from_bytes(self.take(1 << short - 24))

    def expect(self, major: int, value: int) -> None:
        if self.head(major) != value:
            raise ValueError("it is not a quote with claims")

    def string(self, major: int = BYTES) -> bytes:
        return self.take(self.head(major))


def parse_evidence(evidence: bytes, public_key: bytes) -> tuple[bytes, bytes]:
    """The quote, and the report data that ties it to this key in DER. Raises ValueError."""
    outer = Cbor(evidence)
    outer.expect(TAG, QUOTE_TAG)
    outer.expect(ARRAY, 2)
    quote, claims = outer.string(), Cbor(outer.string())
    named = {claims.string(TEXT): claims.string() for _ in range(claims.head(MAP))}
    key_hash = Cbor(named.get(b"pubkey-hash", b""))
    key_hash.expect(ARRAY, 2)
    algorithm = HASHES.get(key_hash.head(NUMBER))
    if not algorithm or key_hash.string() != hashlib.new(algorithm, public_key).digest():
        raise ValueError("it is for another key")
    return quote, hashlib.sha256(claims.getvalue()).digest() + bytes(32)


def parse(der: bytes) -> Attested:
    """Checks that the claims are for the certificate's key, but not the quote."""
    try:
        certificate = x509.load_der_x509_certificate(der)
        key = certificate.public_key()
        extension = certificate.extensions.get_extension_for_oid(EVIDENCE).value
    except x509.ExtensionNotFound:
        raise Error(
            "the certificate carries no quote; the program must serve one of /run/secrets/tls"
        ) from None
    except (
        *(ValueError, TypeError, KeyError, UnsupportedAlgorithm, x509.InvalidVersion),
        *(x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
    ):
        raise Error("the certificate is damaged") from None
    assert isinstance(extension, x509.UnrecognizedExtension)
    public_key = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    try:
        return Attested(
            key, public_key, extension.value, *parse_evidence(extension.value, public_key)
        )
    except ValueError as error:
        raise Error(f"the certificate's evidence is of no use: {error}") from None


def alternative_names(names: Sequence[str]) -> x509.SubjectAlternativeName:
    def general(name: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(name))
        except ValueError:
            return x509.DNSName(name)

    return x509.SubjectAlternativeName(map(general, names))


def private_pem(key: ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def files_for_debugging(names: Sequence[str]) -> list[bytes]:
    """cert.pem, ca.pem, key.pem and attested.pem: one self-signed certificate, without a quote."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "rkt-io debug enclave")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(datetime(2000, 1, 1)).not_valid_after(NEVER)
    builder = builder.add_extension(alternative_names(names), critical=False)
    pem = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    return [pem, pem, private_pem(key), pem]
