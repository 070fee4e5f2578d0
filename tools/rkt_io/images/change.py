# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image put --program` and `rm`: adds programs to an existing image, and removes files."""

import posixpath

from ..host import Error
from .agent import Disk, agent
from .progress import Progress
from .sources.programs import Programs, locate
from .stream import read_entries
from .transfer import put_tree
from .tree import Node, Tree, link_node, split, walk


def _read_names(disk: Disk) -> Tree:
    """The image's tree, without the contents of its files."""
    tree = Tree()
    nodes = {"": tree.root}
    # For writing, so that a journal is replayed as it will be for the change itself.
    with agent(disk, "tree", "/", writable=True) as (_, stream):
        entries = read_entries(stream)
        next(entries)
        for entry in entries:
            above, name = posixpath.split(entry.path)
            if above not in nodes:
                raise Error(f"the image is damaged: it has a file named {entry.path}")
            nodes[entry.path] = nodes[above].children[name] = entry.node
    return tree


def _changes(tree: Tree, before: dict[str, Node]) -> Node:
    """A tree of only what is new in `tree`. `before` is what walk() gave at first."""
    old_paths, changes = {node: path for path, node in before.items()}, Tree()
    for path, node in walk(tree.root):
        old = before.get(path)
        if node is old or (old and old.is_link and old.target == node.target):
            continue
        if node.is_folder:
            changes.make_folder(path)
        else:
            # We have no bytes for a second name of a file that is in the image.
            changes.add(path, link_node(f"/{old_paths[node]}") if node in old_paths else node)
    return changes.root


def put_programs(disk: Disk, names: list[str], owner: str, progress: Progress) -> None:
    for name in names:
        locate(name)
    with progress.step("looking for files"):
        tree = _read_names(disk)
        before = dict(walk(tree.root))
        programs = Programs(tree, renews_own_libraries=True)
        for name in names:
            programs.add(name)
        programs.finish()
    put_tree(disk, _changes(tree, before), "/", "", owner, progress)


def remove(disk: Disk, paths: list[str], *, recursive: bool, may_be_missing: bool) -> None:
    for path in paths:
        if not split(path) or path.rstrip("/").endswith(("/.", "/..")):
            raise Error(f"{path} is the root, or ends with . or ..; name what is to go")
    # With a slash at its end, a link would be followed.
    words = ["r" * recursive + "f" * may_be_missing, *(path.rstrip("/") for path in paths)]
    with agent(disk, "remove", *words, writable=True):
        pass
