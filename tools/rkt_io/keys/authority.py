# SPDX-License-Identifier: GPL-2.0
"""The certificate authority, which vouches for enclaves to clients that know nothing of SGX."""

import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ..host import Error
from ..production import attested

# For clients whose clocks are behind.
BACKDATING_SECONDS = 3600


def key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not signs_certificates,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def begin(
    issuer: x509.Name, subject: x509.Name, key: ec.EllipticCurvePublicKey, end: datetime
) -> x509.CertificateBuilder:
    start = datetime.fromtimestamp(time.time() - BACKDATING_SECONDS, UTC)
    builder = x509.CertificateBuilder(issuer, subject, key, x509.random_serial_number())
    builder = builder.not_valid_before(start).not_valid_after(end)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)


def create() -> tuple[bytes, bytes]:
    """A private key and its certificate, as PEM. It never expires, since nobody is to attend."""
    key = ec.generate_private_key(ec.SECP256R1())
    text = f"rkt-io key service {secrets.token_hex(4)}"
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])
    builder = begin(name, name, key.public_key(), attested.NEVER)
    builder = builder.add_extension(x509.BasicConstraints(True, 0), critical=True)
    builder = builder.add_extension(key_usage(signs_certificates=True), critical=True)
    return attested.private_pem(key), builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)


class Authority:
    def __init__(self, key_file: Path, certificate_file: Path) -> None:
        self.pem = certificate_file.read_bytes()
        try:
            key = load_pem_private_key(key_file.read_bytes(), None)
            self._name = x509.load_pem_x509_certificate(self.pem).subject
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise Error(f"{key_file} or {certificate_file} is damaged; restore it from a backup")
        self._key = key

    def issue(
        self, instance: str, names: list[str], request: attested.Attested, seconds: float
    ) -> bytes:
        """It carries the enclave's evidence too, so one certificate serves both kinds of client."""
        if not isinstance(request.key, ec.EllipticCurvePublicKey):
            raise Error("the enclave's key for TLS is not an elliptic one")
        # No common name, which some clients would take for one more host name.
        subject = x509.Name([x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, instance)])
        end = datetime.fromtimestamp(time.time() + seconds, UTC)
        builder = begin(self._name, subject, request.key, end)
        builder = builder.add_extension(x509.BasicConstraints(False, None), critical=True)
        builder = builder.add_extension(key_usage(signs_certificates=False), critical=True)
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        for extension in (
            attested.alternative_names(names),
            x509.ExtendedKeyUsage(purposes),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            x509.UnrecognizedExtension(attested.EVIDENCE, request.evidence),
        ):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
