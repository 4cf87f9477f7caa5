"""graft.sh, on the outline of a Valgrind tree. `.ci/run graft` builds a real one."""

import pytest
from harness import SOURCE, execute

OUTLINE = {
    "configure.ac": "AC_INIT([Valgrind],[3.99.0])\nAC_OUTPUT\n",
    "Makefile.am": "TOOLS = \\\n\t\tnone\n\nEXP_TOOLS = \\\n\t\texp-bbv\n",
    "Makefile.tool.am": "TOOL_LDADD_@VGCONF_PLATFORM_PRI_CAPS@ = \\\n",
}


def make_tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def graft(folder):
    return execute([SOURCE / "scripts" / "graft.sh", folder])


def test_second_graft_changes_nothing(tmp_path):
    make_tree(tmp_path, OUTLINE)
    assert graft(tmp_path).returncode == 0
    assert (tmp_path / "Makefile.am").read_text() == OUTLINE["Makefile.am"].replace(
        "\t\tnone", "\t\theapthr \\\n\t\tnone"
    )
    assert "m4_include([heapthr/configure.m4])" in (tmp_path / "configure.ac").read_text()
    assert (tmp_path / "heapthr" / "tool/ht_main.c").read_text() == (
        SOURCE / "tool/ht_main.c"
    ).read_text()
    once = contents(tmp_path)
    assert graft(tmp_path).returncode == 0
    assert contents(tmp_path) == once


@pytest.mark.parametrize(
    "files",
    [
        {},
        {**OUTLINE, "configure.ac": "AC_INIT([Other],[1])\nAC_OUTPUT\n"},
        {**OUTLINE, "configure.ac": "AC_INIT([Valgrind],[3.99.0])\n"},
        {**OUTLINE, "Makefile.am": "SUBDIRS = none\n"},
        {**OUTLINE, "Makefile.tool.am": ""},
        {**OUTLINE, "heapthr/notes": "someone's own"},
    ],
    ids=["empty", "other project", "no output", "no tools", "no link rules", "in the way"],
)
def test_unknown_tree_is_left_alone(tmp_path, files):
    make_tree(tmp_path, files)
    before = contents(tmp_path)
    done = graft(tmp_path)
    assert done.returncode == 1
    assert "Nothing was changed" in done.stderr
    assert contents(tmp_path) == before
