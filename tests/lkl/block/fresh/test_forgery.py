# SPDX-License-Identifier: GPL-2.0
"""The host changes each kind of block, between runs and during one.

tests/unit/lkl/drivers/block/fresh/ does the same at random, to the core alone.
"""

import os
import signal

import pytest
from support.fresh_disks import Session, get, put
from support.fresh_format import BLOCK, JOURNAL, ROOT_LEVEL, SUPERBLOCKS, offset_of, place_of
from support.launching import assert_refused, digest
from support.runtime import run_enclave

# The first two share a leaf. The last shares only the nodes from level 3 up with them.
VICTIM, NEIGHBOUR, FAR = 5, 6, 20000
ALL = get(VICTIM, NEIGHBOUR, FAR)
ALTERED = "was altered or damaged on the host"


def write_all(text):
    """As one commit."""
    return put(VICTIM, text, False) + put(NEIGHBOUR, text, False) + put(FAR, text)


def run_script(root, disk, script, more=""):
    return run_enclave(root, "sh", "-c", script, options=disk.options(more=more))


def assert_reported(result, lines):
    assert (result.status, result.stdout.split()) == (125, lines), result
    assert ALTERED in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.fixture(scope="module")
def versions(root, empty, tmp_path_factory):
    """After each of three runs. The first and the last use the same places."""
    folder, made = tmp_path_factory.mktemp("versions"), [empty]
    for text in ("first", "second", "third"):
        made.append(made[-1].copy(folder / text))
        run_script(root, made[-1], write_all(text)).check()
    return made[1:]


@pytest.fixture
def disk(versions, tmp_path):
    return versions[-1].copy(tmp_path / "disk.img")


def forge(disk, first, level, forgery):
    index, state = VICTIM >> 7 * level, disk.state()
    place = state.place(level, index)
    assert first.state().place(level, index) == place
    if forgery == "flipped":
        disk.flip(place, BLOCK - 1)
    elif forgery == "replayed":
        disk.store(place, first.stored(place))
    elif forgery == "from the other side":
        disk.store(place, disk.stored(place_of(level, index, 1 - state.entry(level, index).side)))
    elif forgery == "moved":
        disk.store(place, disk.stored(state.place(min(level, 2), FAR >> 7 * min(level, 2))))
    else:
        disk.store(place, bytes(BLOCK))


@pytest.mark.parametrize(
    ("level", "forgery"),
    [
        *((0, each) for each in ("flipped", "replayed", "from the other side", "moved", "zeroed")),
        *((1, each) for each in ("flipped", "replayed", "moved", "zeroed")),
        (2, "from the other side"),
        (3, "replayed"),
        (ROOT_LEVEL, "replayed"),
    ],
)
def test_forged_block_is_an_error_and_the_rest_can_be_read(root, versions, disk, level, forgery):
    forge(disk, versions[0], level, forgery)
    lost = 1 + (level > 0) + (level > 2)
    assert_reported(run_script(root, disk, ALL), ["EIO"] * lost + ["third"] * (3 - lost))


def test_it_is_reported_by_those_who_only_read(root, versions, disk):
    forge(disk, versions[0], 0, "replayed")
    assert_reported(run_script(root, disk, ALL, ",ro"), ["EIO", "third", "third"])


def test_a_write_replaces_a_forged_block(root, versions, disk):
    forge(disk, versions[0], 0, "flipped")
    assert run_script(root, disk, put(VICTIM, "new") + ALL).check().stdout == "new\nthird\nthird\n"


@pytest.mark.parametrize("one_copy", [0, 1])
def test_replay_during_a_run(root, disk, driver, one_copy):
    option = f"--sysctl=dev.rkt_io.one_copy_disk={one_copy}"
    with Session(root, disk, option, driver=driver) as run:
        run.do(put(VICTIM, "old"))
        place = disk.state().place(0, VICTIM)
        old = disk.stored(place)
        assert run.do(put(VICTIM, "newer") + put(VICTIM, "newest") + get(VICTIM)) == "newest\n"
        disk.store(place, old)
        assert_reported(run.wait(stdin=ALL.encode()), ["EIO", "third", "third"])


def test_whole_earlier_file_during_a_run(root, versions, disk):
    """The nodes that the enclave has not read yet are no weaker than those in its cache."""
    with Session(root, disk) as run:
        assert run.do(get(VICTIM)) == "third\n"
        with disk.path.open("r+b") as file:
            file.write(versions[0].path.read_bytes())
        assert_reported(run.wait(stdin=ALL.encode()), ["EIO"] * 3)


@pytest.mark.parametrize("copy", SUPERBLOCKS)
@pytest.mark.parametrize("forgery", ["flipped", "replayed"])
def test_one_superblock_takes_nothing_back(root, versions, disk, copy, forgery):
    disk.flip(copy) if forgery == "flipped" else disk.store(copy, versions[1].stored(copy))
    assert run_script(root, disk, ALL).check().stdout == "third\n" * 3


def test_both_earlier_superblocks_give_that_whole_commit_or_errors(root, versions, disk):
    for copy in SUPERBLOCKS:
        disk.store(copy, versions[1].stored(copy))
    assert run_script(root, disk, ALL, ",ro").check().stdout == "second\n" * 3
    for copy in SUPERBLOCKS:
        disk.store(copy, versions[0].stored(copy))
    assert_reported(run_script(root, disk, ALL), ["EIO"] * 3)


@pytest.mark.parametrize(
    ("offset", "words"),
    [
        (0, "superblocks are gone"),
        (9, "later release"),
        (16, ALTERED),
        (32, ALTERED),
        (143, ALTERED),
    ],
    ids=["magic", "version", "size", "tag", "root"],
)
def test_damaged_superblocks_are_refused_and_never_formatted(root, disk, offset, words):
    for copy in SUPERBLOCKS:
        disk.flip(copy, offset)
    assert_refused(root, words, options=disk.options(), others=[disk.path])


@pytest.mark.parametrize("places", [0, 100, 3000, -1])
def test_truncated(root, disk, places):
    os.truncate(disk.path, offset_of(places) if places >= 0 else disk.path.stat().st_size - BLOCK)
    assert_refused(root, "truncated", options=disk.options(), others=[disk.path])


@pytest.fixture(scope="module")
def killed(root, versions):
    """Three commits are only in the journal, one record each."""
    disk = versions[-1].copy(versions[-1].path.with_name("killed"))
    with Session(root, disk) as run:
        run.do(write_all("a") + put(VICTIM, "b") + write_all("c"))
        run.send_signal(signal.SIGKILL)
        run.wait()
    assert disk.state().record_count == 3
    return disk


@pytest.fixture
def crashed(killed, tmp_path):
    return killed.copy(tmp_path / "crashed.img")


def test_recovery_writes_nothing(root, crashed):
    before = digest(crashed.path)
    for mode in ("", ",ro"):
        assert run_script(root, crashed, ALL, mode).check().stdout == "c\nc\nc\n"
    assert digest(crashed.path) == before


@pytest.mark.parametrize("part", ["record", "data"])
def test_damage_to_the_newest_commit_looks_like_a_crash(root, crashed, part):
    crashed.flip(JOURNAL + 2 if part == "record" else crashed.state().place(0, FAR))
    assert run_script(root, crashed, ALL).check().stdout == "b\na\na\n"


@pytest.mark.parametrize("forgery", ["flipped", "moved", "of another epoch"])
def test_damage_to_an_earlier_record_is_refused(root, versions, crashed, forgery):
    if forgery == "flipped":
        crashed.flip(JOURNAL)
    else:
        moved = crashed.stored(JOURNAL + 1)
        crashed.store(JOURNAL, moved if forgery == "moved" else versions[-1].stored(JOURNAL))
    assert_refused(root, ALTERED, "--repair", options=crashed.options(), others=[crashed.path])


def test_record_of_a_fork_does_not_fit(root, killed, crashed, tmp_path):
    """Both runs start from one state, and write the same positions with the same numbers."""
    fork = killed.copy(tmp_path / "fork.img")
    for disk, script in ((crashed, put(VICTIM, "ours")), (fork, put(1, "x") + put(FAR, "theirs"))):
        with Session(root, disk) as run:
            run.do(script)
            run.send_signal(signal.SIGKILL)
            run.wait()
    for place in (JOURNAL + 1, fork.state().place(0, FAR)):
        crashed.store(place, fork.stored(place))
    assert run_script(root, crashed, ALL).check().stdout == "ours\nc\nc\n"
