# SPDX-License-Identifier: GPL-2.0
"""Prints what Python's ways to start processes give, for the case that the arguments name."""

import asyncio
import hashlib
import multiprocessing
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.shared_memory import SharedMemory

private = ["parent"]


def digest(number):
    return hashlib.sha256(bytes([number]) * 1_000_000).hexdigest()[:8]


def count(counter, queue, name, number):
    private[0] = "child"
    for _ in range(200):
        with counter.get_lock():
            counter.value += 1
    memory = SharedMemory(name)
    memory.buf[number] = number + 1
    memory.close()
    queue.put(bytes([number]) * 200_000)


def use_multiprocessing(method):
    context = multiprocessing.get_context(method)
    with context.Pool(2) as pool:
        print(*pool.map(digest, range(16)))

    counter, queue = context.Value("i"), context.Queue()
    memory = SharedMemory(create=True, size=1 << 20)
    workers = [
        context.Process(target=count, args=(counter, queue, memory.name, number))
        for number in range(3)
    ]
    for worker in workers:
        worker.start()
    print(sorted(sum(queue.get()) for _ in workers))
    for worker in workers:
        worker.join()
    print([worker.exitcode for worker in workers], counter.value, list(memory.buf[:4]), private)
    memory.close()
    memory.unlink()


async def exit_status(number):
    return await (await asyncio.create_subprocess_shell(f"exit {number}")).wait()


async def exit_statuses():
    return await asyncio.gather(*map(exit_status, range(5)))


def use_subprocess():
    def output(*command, **settings):
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **settings).stdout

    print(output("sha256sum", input=bytes(range(256)) * 8192))
    # A second program at the same fixed addresses.
    print(output(sys.executable, "-c", "print(input()[::-1])", input=b"turns"))
    # This takes a real fork.
    print(output("sh", "-c", "umask", preexec_fn=lambda: os.umask(0o27)))
    with ThreadPoolExecutor(4) as pool:
        print(list(pool.map(lambda number: output("echo", str(number)), range(16))))
    print(asyncio.run(exit_statuses()), os.system("exit 3"))
    with subprocess.Popen(["sleep", "1000"]) as sleeper:
        sleeper.terminate()
    print(sleeper.returncode)
    try:
        output("/no/such/program")
    except OSError as error:
        print(error)
    pid, terminal = pty.fork()
    if not pid:
        os.execvp("sh", ["sh", "-c", "test -t 0 && printf terminal"])
    print(os.read(terminal, 100), os.waitpid(pid, 0)[1])


if __name__ == "__main__":
    {"multiprocessing": use_multiprocessing, "subprocess": use_subprocess}[sys.argv[1]](
        *sys.argv[2:]
    )
