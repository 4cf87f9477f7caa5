"""The recorders (C) and the reports (Python) judge function names alike, on one table of cases."""

import itertools
import sys

import pytest
from harness import SOURCE, TESTS, execute, need

sys.path.insert(0, str(SOURCE))
from report.profile.stacks import CALL, INLINED, Frame
from report.symbols.libraries import is_standard_library
from report.symbols.patterns import Pattern

GET = "int Cache<long>::get<char>(char const*) const"
LAMBDA = "serve(int)::{lambda(char)#1}::operator()(char) const"

# A symbol and its kind of frame, the patterns that name it, and some that don't.
NAMES = [
    ("xmalloc", CALL, ["xmalloc", "x*", "?malloc", "*"], ["malloc", "x", "[x]malloc", "XMALLOC"]),
    ("xmalloc.constprop.0", CALL, ["xmalloc"], ["xmalloc.constprop.0"]),
    ("load(int) [clone .cold]", CALL, ["load", "load(int)"], ["load(long)"]),
    ("fopen@@GLIBC_2.2.5", CALL, ["fopen"], ["fope"]),
    (GET, CALL, [GET, "Cache::get", "Cache<long>::get<char>", "*::get"], ["get", "Cache", "int"]),
    ("(anonymous namespace)::fill(int)", CALL, ["fill", "(anonymous namespace)::fill"], ["::fill"]),
    ("app::(anonymous namespace)::fill()", CALL, ["app::fill"], ["fill"]),
    ("app::name[abi:cxx11](int)", CALL, ["app::name", "app::name[abi:cxx11](int)"], ["name"]),
    ("Map::operator[](int)", CALL, ["Map::operator[]"], ["Map::operator"]),
    ("Ptr<int>::operator->() const", CALL, ["Ptr::operator->"], ["Ptr::operator"]),
    ("bool operator< <A>(A const&, A const&)", CALL, ["operator<*"], ["bool"]),
    ("operator new(unsigned long)", CALL, ["operator new"], ["new"]),
    ("std::pair<int, int> split<int>(int (*)(int))", CALL, ["split"], ["std::pair"]),
    (LAMBDA, CALL, ["serve(int)::*", "*operator()"], ["serve"]),
    ("<app::Index as app::Load>::load", CALL, ["*::load", "<app::Index as *"], ["load"]),
    ("app::Table<K,V>::grow", CALL, ["app::Table::grow"], ["grow"]),
    ("größe", CALL, ["größe", "gr*e"], ["grosse"]),
    ("get", INLINED, ["get", "Pool::get", "Pool<A::B>::get(int)", "*::get"], ["Pool::*", "P::g?t"]),
    ("get<char>", INLINED, ["Pool::get", "Pool::get<char>"], ["Pool::get<int>"]),
    ("get", CALL, ["get"], ["Pool::get"]),
]

HEADER, RUST = "/usr/include/c++/12/bits/new_allocator.h", "/rustc/0f/library/alloc/src/alloc.rs"

# A symbol, its file and kind of frame, and whether it is C++'s or Rust's library.
LIBRARIES = [
    ("std::vector<int>::reserve(unsigned long)", None, CALL, True),
    ("void std::vector<A>::_M_realloc_insert<A>(A&&)", None, CALL, True),
    ("__gnu_cxx::new_allocator<char>::allocate(unsigned long)", None, CALL, True),
    ("allocate", HEADER, INLINED, True),
    ("load(std::string const&)", HEADER, CALL, False),
    ("std::string name<int>(int)", "a.cpp", CALL, False),
    ("std::pair<int, int> split<int>(int)", None, CALL, False),
    ("core::Engine::start(int) const", None, CALL, False),
    ("alloc::take(unsigned long) [clone .cold]", None, CALL, False),
    ("core::start", "engine.cpp", INLINED, False),
    ("alloc", RUST, INLINED, True),
    ("grow", "library/alloc/src/raw_vec.rs", INLINED, True),
    ("alloc::raw_vec::RawVecInner<A>::finish_grow", None, CALL, True),
    ("<alloc::raw_vec::RawVecInner>::finish_grow", None, CALL, True),
    ("<alloc::string::String as core::clone::Clone>::clone", None, CALL, True),
    ("<alloc::boxed::Box<F> as core::ops::function::FnOnce<()>>::call_once", None, CALL, True),
    ("<T as alloc::slice::hack::ConvertVec>::to_vec", None, CALL, True),
    ("<&str as alloc::ffi::c_str::CString::new::SpecNewImpl>::spec_new_impl", None, CALL, True),
    ("<[u8]>::repeat", None, CALL, True),
    ("hashbrown::raw::RawTable<T,A>::reserve_rehash", None, CALL, True),
    ("__rdl_alloc", None, CALL, True),
    ("<app::Index as core::clone::Clone>::clone", None, CALL, False),
    ("<alloc::vec::Vec<T> as app::Load>::load", None, CALL, False),
    ("<app::Index>::insert", None, CALL, False),
    ("allocator::grow", "src/main.rs", CALL, False),
]


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    """From (pattern, symbol, file, kind) to (whether it matches, whether it is a library's)."""
    program, frames = tmp_path_factory.mktemp("names") / "names", SOURCE / "engine" / "frames"
    sources = [TESTS / "unit" / "function_names.c", SOURCE / "native" / "collector" / "port.c"]
    sources += [frames / "function_names.c", frames / "libraries.c"]
    sources += [SOURCE / "engine" / "model" / name for name in ("texts.c", "containers.c")]
    sources += [SOURCE / "engine" / "base" / "format.c"]
    flags = ["-g", "-Wall", "-Wextra", "-Werror", "-I", SOURCE, "-fsanitize=address,undefined"]
    done = execute([need("gcc"), *flags, "-fno-sanitize-recover=all", *sources, "-o", program])
    assert done.returncode == 0, done.stderr

    def ask(cases):
        words = (word for *texts, file, kind in cases for word in (*texts, file or "", kind))
        done = execute([program, *words])
        assert done.returncode == 0, done.stderr
        return [(line[0] == "1", line[2] == "1") for line in done.stdout.splitlines()]

    return ask


def in_python(cases):
    frames = [Frame(symbol, file, None, None, None, kind) for _, symbol, file, kind in cases]
    return [(Pattern(c[0]).matches(f), is_standard_library(f)) for c, f in zip(cases, frames)]


@pytest.fixture(params=["C", "Python"])
def ask(request, in_c):
    return in_c if request.param == "C" else in_python


def test_patterns_name_the_functions_that_a_user_means(ask):
    expected = {
        (pattern, symbol, None, kind): pattern in right
        for symbol, kind, right, wrong in NAMES
        for pattern in right + wrong
    }
    assert {case: found for case, (found, _) in zip(expected, ask(list(expected)))} == expected


def test_standard_libraries_are_told_from_the_user_s_code(ask):
    expected = {("", symbol, file, kind): right for symbol, file, kind, right in LIBRARIES}
    assert {case: found for case, (_, found) in zip(expected, ask(list(expected)))} == expected


def test_both_agree_on_every_pattern_for_every_symbol(in_c):
    symbols = [case[0] for case in NAMES + LIBRARIES]
    patterns = {pattern for _, _, right, wrong in NAMES for pattern in right + wrong}
    cases = list(itertools.product(sorted(patterns), symbols, [None], [CALL, INLINED]))
    assert [c for c, a, b in zip(cases, in_c(cases), in_python(cases)) if a != b][:5] == []
