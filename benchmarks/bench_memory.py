# SPDX-License-Identifier: GPL-2.0
"""Measures work that adds and removes pages: mappings, starts of programs, and mapped files."""

from collections.abc import Iterator
from pathlib import Path

import page_costs
from bench_footprint import start_up
from harness import Experiment, Figure
from rkt_io.host import MIB
from sides import Program, Root, Shell, named
from support.image import create_image
from support.luks import generate_key, make_fresh_image

FILES = 100
SOURCE = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>

    int NAME(const char *path)
    {
        FILE *file = fopen(path, "r");
        char line[256];
        int sum = 0;

        while (file && fgets(line, sizeof(line), file))
            for (char *word = strtok(line, " "); word; word = strtok(NULL, " "))
                sum += atoi(word) * strlen(word);
        return sum;
    }
"""
PROJECT = f"""
    for i in {{2..{FILES}}}; do sed s/NAME/sum$i/ /opt/part.c > part$i.c; done
    echo 'int sum2(const char *); int main(void) {{ return sum2(""); }}' > main.c
    echo 'main: $(patsubst %.c,%.o,$(wildcard *.c))' > Makefile
"""


def build(shell: Shell) -> list[float]:
    make = "make -s CC=gcc CFLAGS=-O2"
    # Natively the compiler is in the page cache already.
    shell.do(f"rm -f main *.o; {make} part2.o; rm part2.o")
    return [shell.seconds(f"{make}; ./main")]


def scan(mapper: Program) -> Experiment:
    limit = 1.5 * page_costs.microseconds("ADD", "TRIM", "REMOVE")
    figure = Figure("scan of a mapped file of three times --memory", "µs a page", below=limit)
    options = ("--memory", "128M")
    return Experiment(
        [figure],
        lambda: named([figure], mapper.in_enclave("scan", "384", options=options)),
        warms_itself=True,
    )


def one_dirty_page(mapper: Program) -> Experiment:
    figures = [
        Figure(f"one dirty page in 1 GiB, against 1 MiB: {call}", "µs", True, min_ratio=0.5)
        for call in ("read", "fsync")
    ]
    return Experiment(
        figures,
        lambda: named(figures, mapper.in_enclave("dirty", "1024")),
        lambda: named(figures, mapper.in_enclave("dirty", "1")),
        warms_itself=True,
    )


def experiments(work: Path) -> Iterator[Experiment]:
    mapper, forker = Program("mapper", work, 512 * MIB), Program("forker", work)
    yield mapper.compare(Figure("map, fill and unmap 1 MiB", "µs", True, 1.0), "churn", "1")
    yield forker.compare(Figure("posix_spawn and exit", "µs", True, 0.5), "spawn", "1")
    gcc = Root("gcc", work, {"part.c": SOURCE}, PROJECT)
    yield gcc.compare([Figure(f"gcc, {FILES} files, one job", "s", True, 0.6)], build)

    plain = create_image(work / "plain.img", ["true"])
    yield start_up("plain", plain, [], None, 150)
    key_file = generate_key(work / "key")
    encrypted = make_fresh_image(plain, work / "encrypted.img", key_file)
    yield start_up("fresh disk", encrypted, ["--key-file", key_file], None, 250)

    figure = Figure("random reads through a mapping of 128 MiB", "ns", True, 0.9)
    yield mapper.compare(figure, "random", "128")
    yield scan(mapper)
    yield one_dirty_page(mapper)
