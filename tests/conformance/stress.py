# SPDX-License-Identifier: GPL-2.0
"""stress-ng's stressors, one at a time, with verification."""

import re

from support.process import Result

from .suite import Item, Outcome, Suite, Verdict

FILES = """
    access aio aiol chattr chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify dup
    fallocate fcntl fiemap file-ioctl filename flock fpunch fsize fstat full getdent hdd inode-flags
    inotify io-uring iomix ioprio lease link locka lockf lockofd mknod null open readahead rename
    revio seek sendfile splice symlink sync-file tee touch utime xattr zero
"""
MEMORY = """
    bigheap brk dev-shm env fault madvise malloc mcontend memfd mincore mlock mmap mmapaddr
    mmapfixed mmapfork mmapmany mprotect mremap msync msyncmany munmap pagemove remap rmap seal shm
    shm-sysv stack stackmmap tlb-shootdown tmpfs userfaultfd vm vm-addr vm-rw vm-segv vm-splice
"""
PROCESSES = """
    affinity cap clone context daemon dynlib exec exit-group fork get kcmp kill membarrier nice
    personality pidfd prctl pthread ptrace pty resched rlimit schedpolicy session set spawn switch
    unshare vfork vforkmany wait yield zombie
"""
SIGNALS = """
    alarm bad-altstack clock hrtimers itimer nanosleep priv-instr sigabrt sigchld sigfd sigfpe sigio
    signal signest sigpending sigpipe sigq sigrt sigsegv sigsuspend sigtrap sleep timer timerfd
"""
MESSAGES = """
    dekker epoll eventfd fifo futex mq msg mutex netdev peterson pipe pipeherd poll ring-pipe sem
    sem-sysv sock sockabuse sockdiag sockfd sockmany sockpair udp
"""
OTHERS = """
    atomic cpu far-branch fp-error getrandom icache key landlock longjmp memcpy misaligned pkey regs
    rseq seccomp sysinfo tsc urandom usersyscall vdso vecwide x86cpuid x86syscall
"""
INTRUSIVE = "dev enosys procfs sysbadaddr syscall sysfs"
PRIVILEGED = "chroot handle klog netlink-task ramfs rawsock rawudp umount"
ONLY_INSIDE = ((INTRUSIVE, "would poke at the machine's kernel"), (PRIVILEGED, "needs root"))

QUICK = "epoll fcntl fork inotify mq mremap pthread sem sigq sigsegv splice timer usersyscall"

# Smaller than the defaults, which are meant to fill a machine.
OPTIONS = {
    "clone": "--clone-max 64",
    "copy-file": "--copy-file-bytes 256m",
    "dirdeep": "--dirdeep-inodes 2000",
    "dirmany": "--dirmany-bytes 0",
    "exec": "--exec-max 16",
    "fallocate": "--fallocate-bytes 16m",
    "fiemap": "--fiemap-bytes 8m",
    "hdd": "--hdd-bytes 16m",
    "iomix": "--iomix-bytes 16m",
    "malloc": "--malloc-max 1024",
    "memfd": "--memfd-bytes 16m --memfd-fds 16",
    "mmap": "--mmap-bytes 4m",
    "mremap": "--mremap-bytes 4m",
    "msync": "--msync-bytes 4m",
    "pthread": "--pthread-max 64",
    "readahead": "--readahead-bytes 8m",
    "revio": "--revio-bytes 16m",
    "shm": "--shm-bytes 2m --shm-objs 4",
    "shm-sysv": "--shm-sysv-bytes 2m",
    "sleep": "--sleep-max 64",
    "sync-file": "--sync-file-bytes 16m",
    "vm": "--vm-bytes 16m",
    "vm-rw": "--vm-rw-bytes 4m",
    "zombie": "--zombie-max 64",
}
SECONDS = 1
# On a busy machine, some do not get to their first operation in a second.
SECONDS_IF_REPEATED = 8
MOST_OPERATIONS = 10000


def command(name: str, seconds: int) -> tuple[str, ...]:
    line = f"stress-ng --{name} 2 --{name}-ops {MOST_OPERATIONS} --timeout {seconds}"
    return (*line.split(), *OPTIONS.get(name, "").split(), "--verify", "--metrics-brief")


# Complaints that come of races in stress-ng itself.
OWN_RACES = (
    # Its deadline is in whole seconds, and can beat the alarm that ends the run.
    r"mq: mq_timed\w+ failed, errno=110 .*",
    # It kills a child, and looks at its state without waiting. Later releases wait.
    r"zombie: pid \d+ is not in the expected zombie state",
)


def without_given_up(status: int, output: str) -> tuple[int, str]:
    """A worker gives up after five complaints, also if they are all of its own races."""
    races = re.findall(rf"(?m)^stress-ng: fail: +(\[\d+\]) (?:{'|'.join(OWN_RACES)})$", output)
    for worker in {each for each in races if races.count(each) >= 5}:
        ending = rf"(?m)^stress-ng: error: .* process {re.escape(worker)} .* status=2 .*\n"
        output, count = re.subn(ending, "", output)
        status = 0 if count and status == 2 else status
    return status, output


def judge_output(status: int, output: str) -> Verdict:
    status, output = without_given_up(status, output)
    output = re.sub(rf"(?m)^stress-ng: fail: .* ({'|'.join(OWN_RACES)})\n", "", output)
    if "No stress workers invoked" in output:
        return Verdict.SKIP
    # It exits with 0 after some failures. 3 and 4 say that it lacks a resource or a feature.
    if re.search(r"^stress-ng: (fail|error): ", output, re.M) or status not in (0, 3, 4):
        return Verdict.FAIL
    operations = re.search(r"^stress-ng: metrc: \[\d+\] \S+ +(\d+) ", output, re.M)
    return Verdict.PASS if not status and operations and int(operations[1]) else Verdict.SKIP


def judge(result: Result) -> Outcome:
    return Outcome(judge_output(result.status, result.stdout + result.stderr))


def item(name: str) -> Item:
    return Item(
        name,
        command(name, SECONDS),
        seconds=60,
        as_root=name in (*PRIVILEGED.split(), "seccomp", "tmpfs"),
        only_inside=next((why for names, why in ONLY_INSIDE if name in names.split()), ""),
        quick=name in QUICK.split(),
        second_command=command(name, SECONDS_IF_REPEATED),
    )


GROUPS = (FILES, MEMORY, PROCESSES, SIGNALS, MESSAGES, OTHERS, INTRUSIVE, PRIVILEGED)
ITEMS = [item(name) for name in sorted(" ".join(GROUPS).split())]
SUITES = [
    Suite(f"stress-{cpus}", "stress", ITEMS, judge, cpus=cpus, least_count=100)
    for cpus in (1, 2, 4)
]
