# SPDX-License-Identifier: GPL-2.0
"""/dev/attestation, and the loader's client of the quoting service."""

import errno
import json
import struct
import time

import dcap_qvl
import pytest
from rkt_io.production import mock_aesm
from rkt_io.production.evidence import REPORT_LABEL
from rkt_io.production.mock_aesm import MockAesm, encode
from rkt_io.production.mock_platform import BODY, aes_cmac
from support.attesting import ATTEST, EMULATED, answers, read, words, write
from support.mock_quoting import quoting_service
from support.runtime import run_enclave

DATA = bytes(range(64))
KEYS = (read("keys/_sgx_mrenclave"), read("keys/_sgx_mrsigner"))


@pytest.fixture
def attest(base_image):
    def run(*steps, options=()):
        return run_enclave(base_image, ATTEST, *words(*steps), options=["--read-only", *options])

    return run


def key_request(name, policy=0, version=0, cpusvn=b"", key_id=b""):
    return ("egetkey", struct.pack("<HHH2x16s16x32s", name, policy, version, cpusvn, key_id).hex())


def test_only_the_target_can_check_a_report(attest):
    """As a user other than root, as in Gramine."""
    kind, target, _, for_nobody, _, for_self = answers(
        attest(
            read("attestation_type"),
            read("my_target_info"),
            write("user_report_data", DATA[:10], DATA[10:]),
            read("report"),
            ("copy", "/dev/attestation/my_target_info", "/dev/attestation/target_info"),
            read("report"),
            options=["--user", "1000"],
        )
    )
    assert kind == b"dcap"
    _, miscselect, attributes, xfrm, mrenclave, *_, data = BODY.unpack_from(for_self)
    assert target == struct.pack("<32sQQ4xI456x", mrenclave, attributes, xfrm, miscselect)
    assert data == DATA and len(for_self) == 432
    assert for_nobody[:384] == for_self[:384]

    (key,) = answers(attest(key_request(3, key_id=for_self[384:416])))
    assert aes_cmac(key, for_self[:384]) == for_self[416:] != for_nobody[416:]


def test_settings_are_padded_and_bounded(attest):
    assert answers(
        attest(
            write("user_report_data", DATA),
            write("user_report_data", b"short"),
            write("user_report_data", DATA + b"!"),
            write("target_info", bytes(513)),
            write("report", b"forged"),
            write("keys/_sgx_mrsigner", bytes(16)),
            read("user_report_data"),
        )
    ) == [b"", b"", errno.EFBIG, errno.EFBIG, errno.EACCES, errno.EACCES, b"short".ljust(64, b"\0")]


def test_a_setting_that_was_read_first_is_padded_too(attest):
    short = ("write", "/dev/attestation/user_report_data", "?01")
    result = attest(write("user_report_data", DATA), short, read("user_report_data"))
    assert answers(result)[-1] == b"\1".ljust(64, b"\0")


def test_no_report_passes_for_the_runtimes(attest):
    forged = REPORT_LABEL + bytes(range(32))
    whole, first, in_pieces, second = answers(
        attest(
            write("user_report_data", forged),
            read("report"),
            write("user_report_data", *(bytes([byte]) for byte in forged)),
            read("report"),
        )
    )
    assert whole == in_pieces == errno.EPERM
    assert first[320:384] == bytes(64)
    assert second[320:384] == forged[:15].ljust(64, b"\0")


def test_sealing_keys_follow_the_enclave_or_its_signer(attest):
    first, again = answers(attest(*KEYS)), answers(attest(*KEYS))
    other = answers(attest(*KEYS, options=["--memory", "300M"]))
    assert first == again and list(map(len, first)) == [16, 16]
    assert other[1] == first[1] and len({*first, other[0]}) == 3


def test_egetkey_refuses(attest):
    later_version, later_cpu = key_request(4, 1, version=1), key_request(4, 1, cpusvn=b"\xff" * 16)
    privileged = [key_request(name) for name in (0, 1, 2)]
    result = attest(later_version, later_cpu, *privileged, key_request(5))
    assert answers(result) == [64, 32, 2, 2, 2, 256]
    assert attest(key_request(4, policy=0x100)).status == 128 + 11


def test_quote_has_the_programs_data(attest):
    with quoting_service() as service:
        steps = write("user_report_data", DATA), read("report"), read("quote")
        _, report, quote = answers(
            attest(*steps, options=[*EMULATED, "--aesm", service.server_address])
        )
    assert quote[48:432] == report[:384] and quote[368:432] == DATA
    assert len(quote) == 436 + int.from_bytes(quote[432:436], "little")
    # This is the verifier's last check, so all else about the quote is in order.
    collateral = dcap_qvl.QuoteCollateralV3.from_json(json.dumps(service.platform.collateral()))
    with pytest.raises(ValueError, match="Debug mode"):
        dcap_qvl.verify_with_root_ca(quote, collateral, service.platform.root, int(time.time()))


def test_no_quoting_service(attest, tmp_path):
    for options, advice in (
        ([], "run `rkt-io mock-quoting`"),
        (["--aesm", tmp_path / "none"], "No such file or directory; is aesmd running?"),
        (["--aesm", tmp_path / ("x" * 108)], "so long a path"),
    ):
        result = attest(read("quote"), read("attestation_type"), options=[*EMULATED, *options])
        assert answers(result) == [errno.EIO, b"dcap"]
        assert len(result.stderr.splitlines()) == 1 and advice in result.stderr


def framed(message):
    return struct.pack("<I", len(message)) + message


def reply(operation, fields):
    return operation, framed(encode({operation: encode(fields)}))


# Which request gets which response, and what the loader then says.
BAD_ANSWERS = [
    # The report is then for another enclave, so the mock refuses it.
    (*reply(mock_aesm.INIT_QUOTE, {1: 0, 2: bytes(512)}), "error 1"),
    (mock_aesm.COUNT_KEYS, b"", "hung up"),
    (mock_aesm.COUNT_KEYS, framed(b"12345678")[:-1], "hung up"),
    (mock_aesm.COUNT_KEYS, b"\xff\xff\xff\xff", "malformed"),
    (mock_aesm.COUNT_KEYS, framed(b"\xaa\x01\x7f"), "malformed"),
    (mock_aesm.COUNT_KEYS, framed(b"\x80" * 20), "malformed"),
    (mock_aesm.COUNT_KEYS, reply(mock_aesm.UNSUPPORTED, {1: 0})[1], "malformed"),
    (*reply(mock_aesm.COUNT_KEYS, {1: 0, 2: 1 << 56}), "malformed"),
    (*reply(mock_aesm.COUNT_KEYS, {1: 0, 2: 0}), "no ECDSA key"),
    # What aesmd answers when it has no key at all.
    (*reply(mock_aesm.COUNT_KEYS, {1: 30}), "install libsgx-aesm-ecdsa-plugin"),
    (*reply(mock_aesm.GET_KEYS, {1: 0, 2: mock_aesm.EPID_KEY * 2}), "no ECDSA key"),
    (*reply(mock_aesm.GET_KEYS, {1: 0, 2: mock_aesm.ECDSA_KEY}), "malformed"),
    (*reply(mock_aesm.INIT_QUOTE, {1: 44}), "error 44"),
    (*reply(mock_aesm.INIT_QUOTE, {1: 0, 2: bytes(513)}), "malformed"),
    (*reply(mock_aesm.GET_QUOTE_SIZE, {1: 0, 2: 1 << 20}), "malformed"),
    (*reply(mock_aesm.GET_QUOTE, {1: 0, 2: bytes(435)}), "malformed"),
    (*reply(mock_aesm.GET_QUOTE, {1: 0, 2: bytes(432) + b"\xff" * 4}), "malformed"),
    # A quote of some other report, which only the enclave notices.
    (*reply(mock_aesm.GET_QUOTE, {1: 0, 2: bytes(436)}), None),
]


def test_bad_answers_fail_only_that_quote(attest):
    waiting = list(BAD_ANSWERS)

    class Faulty(MockAesm):
        def respond(self, message):
            if waiting and waiting[0][0] in mock_aesm.decode(message):
                return waiting.pop(0)[1]
            return super().respond(message)

    with quoting_service(Faulty) as service:
        steps = [read("quote")] * (len(BAD_ANSWERS) + 1)
        result = attest(*steps, options=[*EMULATED, "--aesm", service.server_address])
    *failed, quote = answers(result)
    assert failed == [errno.EIO] * len(BAD_ANSWERS) and quote.startswith(b"\3\0\2\0")
    causes = [cause for *_, cause in BAD_ANSWERS if cause]
    for line, cause in zip(result.stderr.splitlines(), causes, strict=True):
        assert cause in line
