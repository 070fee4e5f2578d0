# SPDX-License-Identifier: GPL-2.0
"""An attested certificate that is made without an enclave, and with another library for CBOR."""

import hashlib
from datetime import datetime

import cbor2
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from rkt_io.production.attested import EVIDENCE, NEVER

from support.simulated_enclave import quote_for


def evidence_for(platform, identity, key, quoted=None):
    """`quoted` takes the place of the right report data."""
    der = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    claims = cbor2.dumps({"pubkey-hash": cbor2.dumps([1, hashlib.sha256(der).digest()])})
    quote = quote_for(platform, identity, quoted or hashlib.sha256(claims).digest())
    return cbor2.dumps(cbor2.CBORTag(60000, [quote, claims]))


def attested_certificate(platform, identity, evidence=None, quoted=None):
    """In DER, and its key. With empty `evidence` it has none."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2000, 1, 1))
    builder = builder.not_valid_after(NEVER)
    if evidence != b"":
        evidence = evidence or evidence_for(platform, identity, key, quoted)
        builder = builder.add_extension(x509.UnrecognizedExtension(EVIDENCE, evidence), False)
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.DER), key
