# SPDX-License-Identifier: GPL-2.0
"""`make conformance` notices each way in which a run can go wrong."""

import pytest
from support.process import Result

from conformance import cpython, differences, selftests, soak, stress
from conformance.compare import Comparison
from conformance.report import Tally
from conformance.results import Record
from conformance.suite import Item, Outcome, Suite, Verdict

PASS, FAIL, SKIP, TIMEOUT, CRASH = Verdict
ITEM = Item("item", ("true",), 1)
SUITE = Suite("suite", "family", [ITEM] * 100, cpython.judge, least_share=0.97)


def comparison(native, inside):
    return Comparison(SUITE, ITEM, native and Record(native, "", 0), Record(inside, "", 0))


def printed(text, status=0):
    return Result("", status, text.encode(), "")


@pytest.mark.parametrize(
    ("native", "inside", "shortfalls"),
    [
        (Outcome(PASS, {"a": PASS}), Outcome(PASS, {"a": PASS, "b": SKIP}), []),
        (Outcome(FAIL, {"a": FAIL}), Outcome(FAIL, {"a": FAIL}), []),
        (Outcome(SKIP), Outcome(SKIP), []),
        (Outcome(SKIP), Outcome(FAIL), [""]),
        (Outcome(PASS), Outcome(SKIP), [""]),
        (None, Outcome(FAIL), [""]),
        (Outcome(FAIL), Outcome(CRASH), [""]),
        (Outcome(FAIL), Outcome(TIMEOUT), [""]),
        (Outcome(PASS, {"a": PASS, "b": PASS}), Outcome(PASS, {"a": PASS}), ["b"]),
        (Outcome(PASS, {"a": PASS, "b": PASS}), Outcome(PASS, {"a": PASS, "b": SKIP}), ["b"]),
        (Outcome(PASS, {"a": PASS}), Outcome(FAIL, {"a": PASS}), [""]),
        (Outcome(PASS, {"a": PASS, "b": SKIP}), Outcome(FAIL, {"a": PASS, "b": FAIL}), ["b"]),
        (Outcome(FAIL, {"a": FAIL, "b": PASS}), Outcome(FAIL, {"a": FAIL, "b": FAIL}), ["b"]),
    ],
)
def test_shortfalls(native, inside, shortfalls):
    assert [each.case for each in comparison(native, inside).unexplained] == shortfalls


@pytest.mark.parametrize(("failing", "fails"), [(3, False), (4, True)])
def test_known_differences_count_against_the_rate(monkeypatch, failing, fails):
    monkeypatch.setattr(differences, "KNOWN", [differences.Known("family", "why", ("it*",))])
    good, bad = (comparison(Outcome(PASS), Outcome(verdict)) for verdict in (PASS, FAIL))
    assert not bad.unexplained
    assert Tally(SUITE, [good] * (100 - failing) + [bad] * failing).fails == fails
    assert comparison(Outcome(PASS), Outcome(CRASH)).unexplained


def test_reason_for_doing_no_work_excuses_no_failure(monkeypatch):
    known = differences.Known("family", "why", ("it*",), only_if_skipped=True)
    monkeypatch.setattr(differences, "KNOWN", [known])
    assert not comparison(Outcome(PASS), Outcome(SKIP)).unexplained
    assert comparison(Outcome(PASS), Outcome(FAIL)).unexplained


def test_nothing_passing_natively_is_a_failure():
    assert Tally(SUITE, [comparison(Outcome(FAIL), Outcome(FAIL))] * 2).fails


def test_cpython_cases():
    xml = """<testsuite><testcase name="test.m.C.a" time="1"><system-out /></testcase>
        <testcase name="test.m.C.b"><skipped>no</skipped></testcase><testcase name="test.m.C.c" />
        <testcase name="test.m.C.d"><error type="OSError">\0</error></testcase></testsuite>"""
    cases = {"m.C.a": PASS, "m.C.b": SKIP, "m.C.c": PASS, "m.C.d": FAIL}
    assert cpython.judge(printed(xml, 2)) == Outcome(FAIL, cases)
    assert cpython.judge(printed("test_m skipped")).verdict == SKIP


@pytest.mark.parametrize(
    ("text", "status", "verdict"),
    [
        ("ok 1 a\nok 2 # SKIP b", 0, PASS),
        ("ok 1 a\nnot ok 2 b", 0, FAIL),
        ("Queue open succeeded:\t\tFAIL\n", 0, FAIL),
        ("ok 1 # SKIP a", 0, SKIP),
        ("", 4, SKIP),
        ("", 139, FAIL),
    ],
)
def test_selftest_verdicts(text, status, verdict):
    assert selftests.judge(printed(text, status)).verdict == verdict


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("stress-ng: metrc: [3] fork   12   1.00", PASS),
        ("stress-ng: metrc: [3] fork    0   1.00", SKIP),
        ("stress-ng: info:  [3] successful run completed", SKIP),
        ("stress-ng: fail:  [4] vm: bad\nstress-ng: metrc: [3] vm   12   1.00", FAIL),
    ],
)
def test_stressor_must_do_work(text, verdict):
    assert stress.judge(printed(text)).verdict == verdict


def test_only_a_stressors_own_race_excuses_giving_up():
    race = "stress-ng: fail:  [4] zombie: pid 9 is not in the expected zombie state\n"
    end = "stress-ng: error: [3] process [4] (zombie) terminated with an error, exit status=2 (x)\n"
    work = "stress-ng: metrc: [3] zombie   12   1.00"
    assert stress.judge_output(2, race * 5 + end + work) == PASS
    assert stress.judge_output(2, race * 4 + end + work) == FAIL
    assert stress.judge_output(2, race * 5 + end + end.replace("[4]", "[5]") + work) == FAIL


def test_soak_tells_a_leak_from_noise():
    def leaks(sockets):
        steady = dict.fromkeys(soak.ALLOWED_GROWTH, 10)
        return list(soak.leaks([steady | {"sockets": count} for count in sockets]))

    assert leaks([0, 5, 5, 9, 5, 5, 9]) == []
    assert leaks([0, 5, 5, 6, 6, 7, 7]) == ["sockets grew by 1"]


@pytest.mark.parametrize(("error", "excused"), [(110, True), (14, False)])
def test_soak_excuses_only_the_deadline_of_mq(error, excused):
    runs = [
        (0, "".join(f"stress-ng: metrc: [1] {name}  5 60.00\n" for name in group.split()))
        for group in soak.GROUPS
    ]
    failure = f"stress-ng: fail:  [7] mq: mq_timedreceive failed, errno={error} (text)\n"
    runs[-1] = (0, failure + runs[-1][1])
    assert (list(soak.failed_stressors(1, runs)) == []) == excused


@pytest.mark.parametrize(
    ("name", "seconds", "excused"),
    [("pthread", 60, True), ("pthread", 0, False), ("fork", 60, False)],
)
def test_soak_excuses_a_crash_only_after_the_end_of_pthread(name, seconds, excused):
    output = f"process [9] ({name}) terminated on signal: 11\nmetrc: [1] pthread  5  {seconds}.02\n"
    assert soak.has_only_late_thread(output) == excused
