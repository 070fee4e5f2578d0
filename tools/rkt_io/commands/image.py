# SPDX-License-Identifier: GPL-2.0
"""rkt-io image: declares the subcommands' options, checks them, and calls on images/."""

import argparse
import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from ..host import Error, printable
from ..images import change, describe, transfer
from ..images.agent import Disk
from ..images.check import check
from ..images.convert import convert
from ..images.create import Recipe, create
from ..images.existing import Image, with_recovery
from ..images.files import STANDARD_STREAM
from ..images.key_slots import add_key, remove_key
from ..images.progress import Progress
from ..images.protection.encryption import Kind
from ..images.resize import resize
from ..images.sources.debian import DEFAULT_SUITE, Debian
from ..images.start import Start
from ..values import BadValue, parse_signal, parse_size
from . import Action, Commands, add_command, subcommands


def host_path(text: str) -> Path:
    if not text:
        raise BadValue("the name is empty")
    # The shell leaves a tilde alone after "=".
    return Path(os.path.expanduser(text) if text.startswith("~/") else text)


def image_path(text: str) -> str:
    if not text:
        raise BadValue("the path is empty")
    return text if text.startswith("/") else f"/{text}"


def copy_pair(text: str) -> tuple[Path, str]:
    """Split SOURCE:DEST, which may have more colons, at the first that leaves a real source."""
    pairs = [(text[: colon.start()], text[colon.end() :]) for colon in re.finditer(":", text)]
    pairs = [(source, destination) for source, destination in pairs if source and destination]
    if not pairs:
        raise BadValue(f"expected SOURCE:DEST, such as app.conf:/etc/app.conf, not {text!r}")
    source, destination = next((p for p in pairs if host_path(p[0]).exists()), pairs[-1])
    return host_path(source), image_path(destination)


def command_words(text: str) -> list[str]:
    """Split a command that is quoted as for a shell, or is a JSON array as in a Dockerfile."""
    try:
        words = json.loads(text) if re.match(r'\s*\[\s*["\]]', text) else shlex.split(text)
    except ValueError as error:
        raise BadValue(f"cannot split {text!r} into words: {error}") from None
    if not words or not all(isinstance(word, str) for word in words):
        raise BadValue("expected words as for a shell, or a JSON array of strings")
    return list(words)


def variable(text: str) -> str:
    if not re.match(r"[^=\s]+=", text):
        raise BadValue(f"expected NAME=VALUE, not {text!r}")
    return text


def workdir(text: str) -> str:
    if not text.startswith("/"):
        raise BadValue(f"expected an absolute path in the image, not {text!r}")
    return text


def user(text: str) -> str:
    if not re.fullmatch(r"[^:\s]+(:[^:\s]+)?", text):
        raise BadValue(f"expected USER or USER:GROUP, as names or numbers, not {text!r}")
    return text


def package_list(text: str) -> list[str]:
    if not (packages := text.replace(",", " ").split()):
        raise BadValue("no package is named")
    return packages


def new_size(text: str) -> tuple[bool, int]:
    """Parse SIZE or +SIZE into whether it adds to the present size, and the bytes."""
    return text.lstrip().startswith("+"), parse_size(text.lstrip().removeprefix("+"))


def kind_to_create(arguments: argparse.Namespace) -> Kind | None:
    """Integrity tags and a hash tree lie below dm-crypt."""
    option = "--integrity" if arguments.integrity else "--verity" if arguments.verity else None
    if arguments.encrypt == "any":
        return Kind.XTS if option else Kind.FRESH
    if option and (arguments.encrypt == "fresh" or (arguments.encrypt and arguments.integrity)):
        raise Error(f"{option} chooses the format itself; pass --encrypt without a value")
    return Kind(arguments.encrypt) if arguments.encrypt else None


def run_create(arguments: argparse.Namespace) -> None:
    recipe = Recipe(
        oci=arguments.oci,
        debian=Debian(
            arguments.debian,
            arguments.suite or DEFAULT_SUITE,
            arguments.mirror,
            arguments.unpack_only,
        ),
        folders=arguments.from_dir,
        programs=arguments.program,
        copies=arguments.copy,
        start=Start(
            *(arguments.entrypoint or [], arguments.cmd or [], arguments.env),
            *(arguments.workdir or "", arguments.user or "", arguments.stop_signal or 0),
        ),
        size=arguments.size,
        encrypt=kind_to_create(arguments),
        key_file=arguments.key_file,
        integrity=arguments.integrity,
        verity=arguments.verity,
        replace=arguments.force,
    )
    sources = (recipe.oci, recipe.debian.packages, recipe.folders, recipe.programs, recipe.copies)
    if not any(sources) and recipe.size is None:
        raise Error(
            "nothing to put in the image; pass --program, --debian, --oci, --from-dir or --copy, "
            "or --size for an empty one"
        )
    if recipe.integrity and recipe.verity:
        raise Error("--integrity is for a writable image and --verity for a read-only one; choose")
    if recipe.integrity and not recipe.encrypt:
        raise Error("--integrity is authenticated encryption; add --encrypt")
    if recipe.key_file and not recipe.encrypt:
        raise Error("--key-file is for an encrypted image; add --encrypt")
    if recipe.oci and recipe.debian.packages:
        raise Error("--oci and --debian each bring a whole system; choose one")
    if (arguments.suite or arguments.mirror or arguments.unpack_only) and not arguments.debian:
        raise Error("--suite, --mirror and --unpack-only are for --debian")
    if recipe.oci == "-" and recipe.key_file == STANDARD_STREAM:
        raise Error("standard input cannot be both the key and the container image")
    if root_hash := create(arguments.image, recipe, Progress(arguments.quiet)):
        print(root_hash)


def open_for_reading(image: Image, arguments: argparse.Namespace) -> Disk:
    return image.unlock_for_reading(arguments.key_file, arguments.verity, Progress(arguments.quiet))


def run_inspect(arguments: argparse.Namespace) -> None:
    image = Image.open(arguments.image)
    if image.header and not arguments.key_file and not arguments.verity:
        facts = describe.image_facts(image, None)
    else:
        disk = open_for_reading(image, arguments)
        progress = Progress(arguments.quiet)
        facts = with_recovery(disk, progress, lambda each: describe.image_facts(image, each))
    print(json.dumps(facts, indent=2) if arguments.json else "\n".join(describe.fact_lines(facts)))


def run_ls(arguments: argparse.Namespace) -> None:
    entries = with_recovery(
        open_for_reading(Image.open(arguments.image), arguments),
        Progress(arguments.quiet),
        lambda disk: describe.list_entries(disk, arguments.path, recursive=arguments.recursive),
    )
    if arguments.json:
        print(json.dumps(list(map(describe.entry_facts, entries)), indent=2))
        return
    for entry in entries:
        print(printable(describe.long_line(entry) if arguments.long else entry.path))


def run_put(arguments: argparse.Namespace) -> None:
    if arguments.program and arguments.source:
        raise Error("--program chooses the places itself; leave out SRC and DEST")
    if not arguments.program and not arguments.destination:
        raise Error("say what to copy and where to: SRC DEST, or --program NAME")
    if arguments.source == arguments.key_file == STANDARD_STREAM:
        raise Error("standard input cannot be both the key and the file")
    disk = Image.open(arguments.image).unlock_for_writing(arguments.key_file)
    owner, progress = arguments.owner or "", Progress(arguments.quiet)
    if arguments.program:
        change.put_programs(disk, arguments.program, owner, progress)
    else:
        transfer.put(disk, arguments.source, arguments.destination, owner, progress)


def run_rm(arguments: argparse.Namespace) -> None:
    disk = Image.open(arguments.image).unlock_for_writing(arguments.key_file)
    change.remove(
        disk, arguments.paths, recursive=arguments.recursive, may_be_missing=arguments.force
    )


def run_get(arguments: argparse.Namespace) -> None:
    progress = Progress(arguments.quiet)
    with_recovery(
        open_for_reading(Image.open(arguments.image), arguments),
        progress,
        lambda disk: transfer.get(
            disk, arguments.path, arguments.destination, arguments.force, progress
        ),
    )


def run_resize(arguments: argparse.Namespace) -> None:
    image, (is_added, size) = Image.open(arguments.image), arguments.size
    disk = image.unlock_for_writing(arguments.key_file)
    resize(image, disk, size + image.stated_size * is_added, Progress(arguments.quiet))


def run_check(arguments: argparse.Namespace) -> None:
    image = Image.open(arguments.image)
    if arguments.repair and arguments.verity:
        raise Error("an image under a root hash cannot be repaired; leave out --repair")
    if arguments.repair:
        disk = image.unlock_for_writing(arguments.key_file)
    else:
        disk = open_for_reading(image, arguments)
    check(image, disk, arguments.repair, Progress(arguments.quiet))


def refuse_two_streams(arguments: argparse.Namespace) -> None:
    if arguments.key_file == arguments.new_key_file == STANDARD_STREAM:
        raise Error("standard input cannot be both keys")


def run_convert(arguments: argparse.Namespace) -> None:
    refuse_two_streams(arguments)
    image = Image.open(arguments.image)
    kind = Kind.XTS if arguments.encrypt == "xts" else Kind.FRESH
    disk, progress = open_for_reading(image, arguments), Progress(arguments.quiet)
    convert(image, disk, arguments.output, kind, arguments.new_key_file, progress)


def run_key_add(arguments: argparse.Namespace) -> None:
    refuse_two_streams(arguments)
    image = Image.open(arguments.image)
    disk = image.unlock_for_writing(arguments.key_file)
    add_key(image, disk, arguments.new_key_file, Progress(arguments.quiet))


def run_key_remove(arguments: argparse.Namespace) -> None:
    image = Image.open(arguments.image)
    remove_key(image, image.unlock_for_writing(arguments.key_file), Progress(arguments.quiet))


def add_encrypt(add: Callable[..., argparse.Action], summary: str) -> None:
    """As options of their own, since an optional value would swallow the name of an image."""
    for value, text in (
        ("any", summary),
        ("fresh", "a disk that the host can neither alter nor partly wind back"),
        ("xts", "plain LUKS2, which stock cryptsetup opens and the host can garble unnoticed"),
    ):
        flag = "--encrypt" if value == "any" else f"--encrypt={value}"
        add(flag, dest="encrypt", action="store_const", const=value, help=text)


def add_new_key(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--new-key-file",
        metavar="FILE",
        type=host_path,
        help=f"{purpose}; it is generated if FILE does not exist, and - is standard input",
    )


def add_image_command(
    commands: Commands, name: str, summary: str, run: Action, details: str = ""
) -> argparse.ArgumentParser:
    """Add a subcommand, with the argument IMAGE and the options that open an image."""
    parser = add_command(commands, name, summary, run, details)
    parser.add_argument("image", metavar="IMAGE", type=host_path, help="the image file")
    parser.add_argument("-q", "--quiet", action="store_true", help="print no progress or summary")
    if name != "create":
        parser.add_argument(
            "--key-file",
            metavar="FILE",
            type=host_path,
            help="the key of an encrypted image; - is standard input",
        )
    if name in ("inspect", "ls", "get", "check", "convert"):
        parser.add_argument(
            "--verity",
            metavar="HASH",
            help="the root hash that it must match, or a file with it (default: IMAGE.roothash)",
        )
    return parser


def add_program(add: Callable[..., argparse.Action]) -> None:
    add(
        "--program",
        metavar="NAME",
        action="append",
        default=[],
        help="a program of this host, by name or path, with its libraries; repeatable",
    )


def add_sources(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sources, each laid over those before it").add_argument
    add(
        "--oci",
        metavar="REF",
        help="a container image: an OCI layout or `docker save` archive as PATH[:TAG], "
        "- for standard input, docker://NAME or docker-daemon:NAME:TAG",
    )
    add(
        "--debian",
        metavar="PKG,...",
        type=package_list,
        action="extend",
        default=[],
        help="Debian packages, with all that they depend on",
    )
    add(
        "--from-dir",
        metavar="DIR",
        type=host_path,
        action="append",
        default=[],
        help="a folder whose contents become the root",
    )
    add_program(add)
    add(
        "--copy",
        metavar="SRC:DEST",
        type=copy_pair,
        action="append",
        default=[],
        help="a file or folder of this host; repeatable",
    )

    add = parser.add_argument_group("for --debian").add_argument
    add("--suite", metavar="NAME", help=f"the Debian release (default {DEFAULT_SUITE})")
    add(
        "--mirror",
        metavar="URL",
        action="append",
        default=[],
        help="a mirror, or a line for sources.list (default: what the host's apt uses); repeatable",
    )
    add(
        "--unpack-only",
        action="store_true",
        help="faster and smaller: no base system, and no installation script is run",
    )


def add_start(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what rkt-io-run starts").add_argument
    add(
        "--entrypoint",
        metavar="WORDS",
        type=command_words,
        help="the program and its first arguments, quoted as for a shell or as a JSON array",
    )
    add("--cmd", metavar="WORDS", type=command_words, help="the arguments after the entry point")
    add(
        *("-e", "--env"),
        metavar="NAME=VALUE",
        type=variable,
        action="append",
        default=[],
        help="a variable; repeatable",
    )
    add("-w", "--workdir", metavar="DIR", type=workdir, help="the working directory")
    add("-u", "--user", metavar="USER[:GROUP]", type=user, help="whom to run as")
    add(
        "--stop-signal",
        metavar="SIGNAL",
        type=parse_signal,
        help="what the program gets in place of SIGTERM, such as SIGINT",
    )


def add_container(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the image file").add_argument
    add(
        "--size",
        metavar="SIZE",
        type=parse_size,
        help="its size, such as 512M or 2GiB (default: the files, a quarter more, and 64 MiB); "
        "the file of a fresh disk may grow to twice that",
    )
    add_encrypt(add, "encrypt it: as a fresh disk, unless --integrity or --verity is given")
    add(
        "--key-file",
        metavar="FILE",
        type=host_path,
        help="its key, which is generated if FILE does not exist; - is standard input",
    )
    add(
        "--integrity",
        action="store_true",
        help="with --encrypt: LUKS2 on dm-integrity, which stock cryptsetup opens",
    )
    add(
        "--verity",
        action="store_true",
        help="make it read-only under a root hash, which is printed and put in IMAGE.roothash",
    )
    add("-f", "--force", action="store_true", help="replace IMAGE if it exists")


def register(commands: Commands) -> None:
    group = add_command(commands, "image", "make, read and change disk images", None)
    commands = subcommands(group)

    parser = add_image_command(commands, "create", "make an image", run_create)
    add_sources(parser)
    add_start(parser)
    add_container(parser)

    parser = add_image_command(
        commands, "inspect", "show an image's size, encryption and entry point", run_inspect
    )
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = add_image_command(commands, "ls", "list the files in an image", run_ls)
    add = parser.add_argument
    add("path", metavar="PATH", type=image_path, nargs="?", default="/", help="by default /")
    add("-l", "--long", action="store_true", help="show modes, owners, sizes and times")
    add("-R", "--recursive", action="store_true", help="list all that is below PATH")
    add("--json", action="store_true", help="print JSON")

    parser = add_image_command(
        *(commands, "put", "copy a file, folder or program into an image", run_put),
        "A file goes into DEST if that is a folder. A folder's contents are merged into DEST.",
    )
    add = parser.add_argument
    add("source", metavar="SRC", type=host_path, nargs="?", help="on the host; - is standard input")
    add("destination", metavar="DEST", type=image_path, nargs="?", help="in the image")
    add_program(add)
    add("--owner", metavar="USER[:GROUP]", type=user, help="whom the copies belong to")

    parser = add_image_command(commands, "get", "copy a file or folder out of an image", run_get)
    add = parser.add_argument
    add("path", metavar="PATH", type=image_path, help="in the image")
    add(
        "destination",
        metavar="DEST",
        type=host_path,
        nargs="?",
        default=Path(),
        help="on the host, by default the current folder; - is standard output",
    )
    add("-f", "--force", action="store_true", help="replace a file that exists")

    parser = add_image_command(
        *(commands, "rm", "remove files from an image", run_rm),
        "Nothing is removed unless every PATH can be. A symbolic link is removed, not followed.",
    )
    add = parser.add_argument
    add("paths", metavar="PATH", type=image_path, nargs="+", help="in the image")
    add("-r", "-R", "--recursive", action="store_true", help="remove folders, with all in them")
    add("-f", "--force", action="store_true", help="pass over a PATH that does not exist")

    parser = add_image_command(
        *(commands, "check", "look for damage in an image, or repair it", run_check),
        "The status is 0 if the image is sound in the end. Without --repair it is not written to.",
    )
    parser.add_argument("--repair", action="store_true", help="repair its file system, in place")

    parser = add_image_command(commands, "resize", "grow or shrink an image", run_resize)
    parser.add_argument(
        "size",
        metavar="SIZE",
        type=new_size,
        help="its new size, as --size means it, or +SIZE to add to it",
    )

    parser = add_image_command(
        *(
            commands,
            "convert",
            "copy an image into a fresh disk, with a new volume key",
            run_convert,
        ),
        "IMAGE is only read. OUT appears when it is complete, and has just one key.",
    )
    parser.add_argument("output", metavar="OUT", type=host_path, help="the new image")
    add_encrypt(parser.add_argument, "the default, which is --encrypt=fresh")
    add_new_key(parser, "the key of OUT (default: that of IMAGE)")

    commands = subcommands(add_command(commands, "key", "add or remove an image's keys", None))
    parser = add_image_command(commands, "add", "let one more key open an image", run_key_add)
    add_new_key(parser, "the key to add (default: ask for a passphrase)")
    add_image_command(commands, "remove", "remove the key that is given", run_key_remove)
