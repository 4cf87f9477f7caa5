"""Types from the standard library's frames and from source lines; and --debug-dir."""

import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import build, missing, need, profile
from synthetic import Synthetic, figures, refusal, show

pytestmark = pytest.mark.slow

BUCKETS = "(hash table buckets)"
# From programs/typed_blocks.cpp. A function that only ends in a call may leave no frame.
TYPES = {
    "in_vector": {"Item<1>"},
    "in_list": {"Item<2>"},
    "in_set": {"Item<3>"},
    "in_map": {"std::pair<int const, Item<4>>"},
    "in_hash_map": {"std::pair<int const, Item<5>>", BUCKETS},
    "in_deque": {"Item<6>", "Item<6>*"},
    "shared": {"Item<7>"},
    "unique": {"Item<8>"},
    "plain_new": {"Item<9>"},
    "plain_malloc": {"Item<10>"},
    "strings_in_vector": {"Named", "char"},
    "string_keys": {"std::pair<std::string const, int>", "char"},
    "vectors_in_vector": {"Item<11>", "std::vector<Item<11>>"},
}


def types_by_case(found):
    """For each function of TYPES, its sites' types by their order in the report."""
    cases = {}
    for site in found["sites"]:
        for frame in site["frames"]:
            if (case := (frame["function"] or "").removesuffix("()")) in TYPES:
                cases.setdefault(case, []).append(site["type"])
    return cases


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("g++", ["-O0"]), ("g++", ["-O2"]), ("clang++", ["-O2", "-stdlib=libc++"])],
)
def test_containers_and_smart_pointers_give_the_user_s_type(tmp_path, compiler, flags):
    if "-stdlib=libc++" in flags and not Path("/usr/include/c++/v1").exists():
        missing("libc++-dev")
    built = build("typed_blocks.cpp", *flags, "-fno-optimize-sibling-calls", compiler=compiler)
    program = shutil.copy(built, tmp_path)
    file = profile(tmp_path, program).file
    exact = types_by_case(figures(file))
    assert {case: set(types) for case, types in exact.items()} == TYPES

    # Away from the program fewer are known, and none is wrong.
    os.unlink(program)
    alone = types_by_case(figures(file))
    assert all(
        name in (None, right) for case in TYPES for name, right in zip(alone[case], exact[case])
    )
    assert (alone["shared"], alone["unique"]) == (["Item<7>"], ["Item<8>"])


PRELUDE = (
    "typedef struct node Node; template <class T> struct Box; char buffer[9];\n#define ITEM int\n"
)


def typed(folder, code, *options, sizes=(8,), file=None, built_s=2**40):
    """The types of sites on the line that holds a @."""
    source = folder / "a.cpp"
    source.write_text(PRELUDE + code.replace("@", ""))
    line = (PRELUDE + code).split("@")[0].count("\n") + 1
    made = Synthetic()
    thread, frame = made.thread("app"), made.frame("f", file or str(source), line, mtime_s=built_s)
    for size in sizes:
        made.held(thread, [frame, f"caller{size}"], size)
    return {site["type"] for site in figures(made.write(folder), *options)["sites"]}


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("@p = new Node;", "Node"),
        ("@p = new (std::nothrow) ns::Pair<int,Node *>(1, q);", "ns::Pair<int, Node*>"),
        ("@p = new unsigned char[n];", "unsigned char"),
        ("@p = new const Node*[n];", "Node*"),
        ("p = new Node(1,\n@2);", "Node"),
        ('@p = new Node("new Leaf"); // new Leaf', "Node"),
        ("q = new Leaf;\n@p = new Node;\nr = new Leaf;", "Node"),
        ("@p = malloc(sizeof(struct node));", "struct node"),
        ("@p = (Node*)calloc(n + 1, sizeof(Node));", "Node"),
        ("@p = realloc(p,\n(v->n + 1) * sizeof (Node *));", "Node*"),
        ("@if (!(p = xmalloc(sizeof(uint32_t) * v->n))) {", "uint32_t"),
        ("@struct leaf *p = malloc(sizeof *p);", "struct leaf"),
        ("@p = aligned_alloc(64, n * sizeof(Node));", "Node"),
        ("@p = calloc(sizeof(Node), n);", "Node"),
        ("@p = new std::function<void()>(f);", "std::function<void ()>"),
        ("@p = aligned_alloc(sizeof(void*), 640);", None),
        ("@posix_memalign(&p, sizeof(void*), 640);", None),
        ("@p = malloc_aligned(640, sizeof(void*));", None),
        ("@p = alloc_with_tail(sizeof(Node), length);", None),
        ("template <std::regular Q> void f() {\n@p = new Q; }", None),
        ("template <int N = 2> void f() {\n@p = new std::array<int, N>; }", None),
        ("f = []<class Q>(Q q) {\n@p = new Q; };", None),
        ("using U = Box<T>; typedef U* V;\n@p = new V[2];", None),
        ("#define GET() malloc(9)\n#define TAKE GET()\n@f(new Node[2], TAKE);", None),
        ("@p = small ? new Node : make_large();", None),
        ("@if (big) p = make(9); else p = malloc(sizeof(Node));", None),
        ("@if (big) return make(9); return malloc(sizeof(Node));", None),
        ("@return new Node(name());", "Node"),
        ("@p = pool_alloc(sizeof(Node));", None),
        ("struct leaf *leaf;\n@p = malloc(n * sizeof(leaf));", None),
        ("@p = new Node(new Leaf);", None),
        ("@p = new Node; q = malloc(8);", None),
        ("p = new Node(\n@new Leaf);", None),
        ("@p = new (arena) Node;", None),
        ("@p = new T;", None),
        ("@p = new ITEM;", None),
        ("@p = malloc(sizeof(Node) + length);", None),
        ("@p = malloc(n * sizeof(Node) / 2);", None),
        ("@p = malloc(sizeof(buffer));", None),
        ("@p = malloc(sizeof(*p));", None),
        ("@p = malloc(n); memset(p, 0, sizeof(Node));", None),
        ("@p = make(sizeof(Node));", None),
        ("/*\n@p = new Node; */", None),
    ],
)
def test_a_source_line_gives_a_type_only_if_it_has_one_reading(tmp_path, code, name):
    assert typed(tmp_path, code) == {name}


def test_one_object_cannot_have_two_sizes(tmp_path):
    assert typed(tmp_path, "@p = new Node(name());", sizes=(8, 100)) == {None}
    assert typed(tmp_path, "@p = new Node[n];", sizes=(8, 96)) == {"Node"}


@pytest.mark.parametrize(("words", "noted"), [(3, False), (5, True)])
def test_types_of_one_name_and_two_sizes_get_a_note(tmp_path, words, noted):
    source = tmp_path / "namesakes.cpp"
    space = (
        "namespace %s {\nstruct Node { long words[%d]; };\nvoid make() {\nkept = new Node;\n}}\n"
    )
    parts = ["void* volatile kept;\n", space % ("a", 3), space % ("b", words)]
    source.write_text("".join(parts) + "int main() {\na::make();\nb::make();\n}\n")
    file = profile(tmp_path, build(source, "-O0")).file
    note = "Node may stand for several of that name: the source gives it to objects of 24 and of 40"
    assert (note in " ".join(show(file, "--by=type").split())) == noted
    assert (note in str(figures(file)["notes"])) == noted
    assert "may stand for" not in " ".join(show(file).split())


def test_a_tail_call_is_not_taken_for_the_array_on_its_line(tmp_path):
    found = profile(tmp_path, build("shared_lines.cpp", "-O2")).figures()
    typed_bytes = {site["type"]: site["live_bytes"] for site in found["sites"] if site["type"]}
    assert typed_bytes == {"short": 10, "bool": 128}


def test_functions_that_the_optimiser_folded_lend_no_type_to_each_other(tmp_path):
    found = profile(tmp_path, build("folded_types.cpp", "-std=c++20", "-O2")).figures()
    named = Counter()
    for site in found["sites"]:
        named[site["type"]] += site["live_bytes"]
    assert (named["Order"], named["Customer"]) == (24, 1024 * 24)
    assert (named["long"], named["double"]) == (8, 1000 * 8)
    # Which of the two keeps its name is the optimiser's choice.
    assert (named["Apple"], named["Pear"]) in [(3 * 40, 0), (0, 50 * 40), (3 * 40, 50 * 40)]


def test_a_wrapper_that_alloc_fn_names_gives_its_callers_type(tmp_path):
    source = tmp_path / "wrapped.c"
    source.write_text(
        "#include <stdlib.h>\nstruct Node { long words[3]; };\nvoid* volatile kept;\n"
        "__attribute__((noinline)) static void* my_alloc(size_t size) { return malloc(size); }\n"
        "int main(void) {\n kept = my_alloc(sizeof(struct Node));\n}\n"
    )
    found = profile(tmp_path, "--alloc-fn=my_*", build(source)).figures()
    assert [site["type"] for site in found["sites"]] == ["struct Node"]


def test_containers_with_a_memory_resource(tmp_path):
    found = profile(tmp_path, build("pmr_blocks.cpp", "-O0")).figures()
    types = {site["type"] for site in found["sites"]}
    assert types == {None, "Item", "char", "std::pair<int const, Item>"}


def test_source_newer_than_the_program_is_not_trusted(tmp_path):
    assert typed(tmp_path, "@p = new Node;", built_s=1000) == {None}
    text = " ".join(show(tmp_path / "heapthr.out.1000", "--by=type").split())
    assert "0% of these bytes have a known type" in text and "newer than the program" in text
    assert "? f (a.cpp:3), 8 B each" in text


def test_source_that_has_moved_is_found_under_source_dir(tmp_path):
    moved = {"code": "@p = new Node;", "file": "/no/such/build/a.cpp"}
    assert typed(tmp_path, **moved) == {None}
    assert typed(tmp_path, moved["code"], f"--source-dir={tmp_path}", file=moved["file"]) == {
        "Node"
    }


DEVICE = """#include <stdlib.h>
#include <pthread.h>
void* volatile kept;
static inline __attribute__((always_inline)) void inner(void) { kept = malloc(4321); }
static __attribute__((noinline)) void outer(void)
{
   inner();
}
static void* work(void* unused) { inner(); return kept = unused; }
int main(void) { pthread_t t; outer(); pthread_create(&t, 0, work, 0); return pthread_join(t, 0); }
"""


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """The profile of a stripped program; its folder has `right` and `wrong` debug files."""
    folder = tmp_path_factory.mktemp("device")
    for name, text in (("wrong", DEVICE.replace("4321", "1234")), ("right", DEVICE)):
        (folder / name / "any" / "depth").mkdir(parents=True)
        (folder / name / "device.c").write_text(text)
        program = build(folder / name / "device.c", "-Wl,--build-id")
        debug_file = folder / name / "any" / "depth" / "symbols"
        subprocess.run([need("objcopy"), "--only-keep-debug", program, debug_file], check=True)
        subprocess.run([need("strip"), program, "-o", folder / name / "device"], check=True)
    return profile(folder, shutil.copy(folder / "right" / "device", folder)).file


@pytest.mark.parametrize("tool", ["addr2line", "eu-addr2line"])
def test_debug_dir_names_frames_and_inlined_ones(stripped, tmp_path, monkeypatch, tool):
    (tmp_path / tool).symlink_to(need(tool))
    monkeypatch.setenv("PATH", str(tmp_path))
    found = figures(stripped, f"--debug-dir={stripped.parent}")
    [site] = [site for site in found["sites"] if (site["thread"], site["live_bytes"]) == (1, 4321)]
    frames = [(frame["function"], frame["line"], frame["kind"]) for frame in site["frames"][:3]]
    assert frames == [("inner", 4, "inlined"), ("outer", 7, "call"), ("main", 10, "call")]
    assert [thread["start_function"] for thread in found["threads"]] == ["main", "work"]
    assert "no name" not in str(found["notes"])


def test_another_build_lends_no_names(stripped):
    text = " ".join(show(stripped, f"--debug-dir={stripped.parent / 'wrong'}").split())
    assert "no symbols for device (build ID" in text and "outer" not in text
    found = figures(stripped, f"--debug-dir={stripped.parent / 'wrong'}")
    assert found["threads"][1]["start_function"].startswith("device+0x")


def test_debug_dir_names_the_missing_tools(stripped, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install binutils or elfutils" in refusal(stripped, f"--debug-dir={stripped.parent}")
