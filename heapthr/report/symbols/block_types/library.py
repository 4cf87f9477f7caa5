# SPDX-License-Identifier: GPL-2.0-or-later
"""The user's type behind an allocation of libstdc++ or libc++.

A real frame has its class's template arguments. An inlined one may have only a bare name such as
`allocate`, and its header file. So the search goes outward: past the allocator's own layers, which
may name the type; then to the container that called them, known by its header; and on through that
container's frames to one with a full name. It stops at any other frame, because from there on the
block may belong to an element's constructor, and not to the container.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from ...profile.stacks import Frame
from .. import cxx, libraries, names

BUCKETS = "(hash table buckets)"

_ALLOCATOR_LAYER = re.compile(
    r"allocate|_S_allocate|(__)?allocate_at_least|__allocate_guarded|__allocation_guard"
    r"|__libcpp_allocate|__libcpp_operator_new"
)
_ALLOCATORS = {
    *("allocator", "new_allocator", "__new_allocator", "allocator_traits"),
    *("polymorphic_allocator", "scoped_allocator_adaptor", "malloc_allocator"),
}
_WRAPPERS = {
    *("_Rb_tree_node", "_List_node", "_Fwd_list_node", "_Hash_node", "_Sp_counted_ptr_inplace"),
    *("__tree_node", "__list_node", "__forward_list_node", "__hash_node", "__shared_ptr_emplace"),
}
_PAIRS = {"__value_type", "__hash_value_type"}
_MAPS = {"map", "multimap", "unordered_map", "unordered_multimap"}
_MAKERS = {"make_shared", "allocate_shared", "make_unique", "make_unique_for_overwrite"}
_BUCKET_MAKERS = {"_M_allocate_buckets", "__rehash", "__do_rehash"}


class _Family(NamedTuple):
    noun: str | None  # What to call its blocks, if they are a container's.
    headers: str
    classes: dict[str, int]  # Which template argument of each is the element.


_FAMILIES = (
    _Family(
        "a vector",
        "stl_vector.h vector.tcc vector __split_buffer",
        {"vector": 0, "_Vector_base": 0},
    ),
    _Family(
        "list nodes", "stl_list.h list.tcc list", {"list": 0, "_List_base": 0, "__list_imp": 0}
    ),
    _Family(
        "list nodes",
        "forward_list.h forward_list.tcc forward_list",
        {"forward_list": 0, "_Fwd_list_base": 0},
    ),
    _Family("a deque", "stl_deque.h deque.tcc", {"deque": 0, "_Deque_base": 0}),
    _Family("strings", "basic_string.h basic_string.tcc string", {"basic_string": 0}),
    _Family(
        "map nodes",
        "stl_tree.h stl_map.h stl_set.h stl_multimap.h stl_multiset.h __tree map set",
        {"_Rb_tree": 1, "__tree": 0, "map": 0, "multimap": 0, "set": 0, "multiset": 0},
    ),
    _Family(
        "map nodes",
        "hashtable.h hashtable_policy.h unordered_map.h unordered_set.h __hash_table"
        " unordered_map unordered_set",
        {"_Hashtable": 1, "_Map_base": 1, "_Insert_base": 1, "_Hashtable_alloc": 0}
        | {"__hash_table": 0, "unordered_map": 0, "unordered_set": 0},
    ),
    _Family(None, "shared_ptr.h shared_ptr_base.h", {}),
)
_FAMILY_OF = {header: family for family in _FAMILIES for header in family.headers.split()}


class _Name(NamedTuple):
    """`std::vector<A, B>::insert<C>(...)`, without its namespaces."""

    owner: str = ""
    owner_arguments: tuple[str, ...] = ()
    function: str = ""
    arguments: tuple[str, ...] = ()


@lru_cache(maxsize=1 << 14)
def _parse(name: str) -> _Name:
    scopes: list[tuple[str, tuple[str, ...]]] = [("", ()), ("", ())]
    for piece in cxx.qualified_name(name) or ():
        if piece.text == "::":
            scopes.append(("", ()))
        elif piece.bracket == "<":
            scopes[-1] = scopes[-1][0], tuple(cxx.arguments(piece.text))
        else:
            scopes[-1] = scopes[-1][0] + piece.text, scopes[-1][1]
    owner, owner_arguments = scopes[-2]
    if owner == "string":
        owner, owner_arguments = "basic_string", ("char",)
    return _Name(owner, owner_arguments, *scopes[-1])


def _unwrap(name: str) -> str | None:
    """The user's type in an allocator's, or in a node or control block around it."""
    while name.startswith(("std::", "__gnu_cxx::")):
        if name.endswith("*") and re.match(
            r"std::(__detail::_Hash_node_base|__hash_node_base)", name
        ):
            return BUCKETS
        if not name.endswith(">"):
            break
        _, _, template, arguments = _parse(name)
        if template in _PAIRS and len(arguments) == 2:
            return _pair(*arguments)
        if not arguments or template not in _ALLOCATORS | _WRAPPERS:
            break
        name = arguments[0]
    return name or None


def _pair(key: str, value: str) -> str:
    return f"std::pair<{key} const, {value}>"


def _header(frame: Frame) -> str:
    return names.base_name(frame.file or "")


def type_of(stack: Iterable[Frame]) -> str | None:
    """The user's type that a stack of library frames allocates; for an array, that of its
    elements."""
    name = _allocated(list(takewhile(libraries.is_standard_library, stack)))
    return name and re.sub(r"( ?\[\d*\])+$", "", name)


def container_of(stack: Iterable[Frame]) -> str | None:
    """What a standard container's block is, such as "map nodes"; BUCKETS for its own index."""
    for frame in takewhile(libraries.is_standard_library, stack):
        name = _parse(frame.function or "")
        if name.function in _BUCKET_MAKERS or name.function == "_M_allocate_map":
            return BUCKETS
        by_class = next((family for family in _FAMILIES if name.owner in family.classes), None)
        if family := _FAMILY_OF.get(_header(frame), by_class):
            return family.noun
    return None


def _allocated(frames: list[Frame]) -> str | None:
    parsed = [_parse(frame.function or "") for frame in frames]
    layers = len(list(takewhile(lambda name: _ALLOCATOR_LAYER.fullmatch(name.function), parsed)))
    if 0 < layers < len(frames) and _header(frames[layers]) == "stl_bvector.h":
        return "bool"  # Its allocator knows only the words that hold the bits.
    family = _FAMILY_OF.get(_header(frames[layers])) if layers < len(frames) else None
    in_family = takewhile(lambda frame: _FAMILY_OF.get(_header(frame)) is family, frames[layers:])
    own = parsed[layers : layers + len(list(in_family))] if family else []
    if family and (twin := _folded_into(own)) is not None:
        return (
            _element(family, own[twin:]) if own[twin].function == own[twin - 1].function else None
        )
    for name in reversed(parsed[:layers]):  # Of two that were folded, the outer one is meant.
        if name.owner in _ALLOCATORS and name.owner_arguments:
            return _unwrap(name.owner_arguments[0])
        if name.arguments and name.arguments[0].startswith("std::allocator<"):
            return _unwrap(name.arguments[0])
    if layers == len(frames):
        return None
    first, header = parsed[layers], _header(frames[layers])
    if first.owner == "basic_string" and first.owner_arguments:
        return first.owner_arguments[0]
    if not layers:
        # With no allocator in sight, only a frame whose own line says `new T` can be trusted.
        made = first.function in _MAKERS and header in ("unique_ptr.h", "memory")
        return first.arguments[0] if made and first.arguments else None
    return _element(family, own) if family else None


def _folded_into(calls: list[_Name]) -> int | None:
    """The first frame whose class has other arguments than in the frames that it calls.

    An optimiser keeps one copy of the code for all elements of a size, under one's name. Where it
    inlines that copy, the function seems to be called by its twin, whose name is the right one.
    """
    seen: dict[str, tuple[str, ...]] = {}
    for position, name in enumerate(calls):
        arguments = name.owner_arguments
        if arguments and seen.setdefault(name.owner, arguments) != arguments:
            return position
    return None


def _element(family: _Family, calls: list[_Name]) -> str | None:
    if any(name.function in _BUCKET_MAKERS for name in calls[:2]):
        return BUCKETS
    pointers = "*" * any(name.function == "_M_allocate_map" for name in calls[:1])
    for name in calls:
        if name.function in _MAKERS and name.arguments and not family.classes:
            return name.arguments[0]
        if name.owner_arguments:
            position = family.classes.get(name.owner, len(name.owner_arguments))
            if name.owner in _MAPS and len(name.owner_arguments) > 1:
                return _pair(*name.owner_arguments[:2])
            if position < len(name.owner_arguments):
                element = _unwrap(name.owner_arguments[position])
                return element and element + pointers
        elif name.function == "operator=" or name.function in family.classes.keys() - {
            "_Vector_base"
        }:
            return None  # A whole container is being made or copied: perhaps as another's element.
    return None
