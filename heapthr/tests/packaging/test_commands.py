"""The three commands agree with the manual, the man pages and the completion."""

import functools
import os
import re
from pathlib import Path

import pytest
from harness import SOURCE, execute, missing, need

SCRIPTS = SOURCE / "scripts"
COMMANDS = ["heapthr", "heapthr_print", "heapthr_control"]
OPTION = r"(?<![\w-])--[a-z][-a-z]*"
EVERYWHERE = {"--help", "--version"}


def output(*command, **keywords):
    done = execute(command, **keywords)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@functools.cache
def help_text(command):
    return output(SCRIPTS / command, "--help")


def real_options(command):
    return set(
        re.findall(rf"^ {{2,4}}(?:-\w(?: \w+)?,? )?({OPTION})", help_text(command), re.MULTILINE)
    )


def real_verbs():
    section = help_text("heapthr_control").split("verbs:\n")[1].split("\n\n")[0]
    return set(re.findall(r"^  (\S+)", section, re.MULTILINE))


def man_page(command):
    script, template = SOURCE / "man" / "fill.awk", SOURCE / "man" / f"{command}.1.in"
    return output("awk", "-v", f"docs={SOURCE / 'docs'}", "-f", script, template)


def entries(command):
    """The heading of each entry of a man page. They are the rows of the manual's tables."""
    headings = re.findall(r"^\.TP\n(.*)", man_page(command), re.MULTILINE)
    return [re.sub(r"\\&|\\f.", "", heading).replace("\\-", "-") for heading in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_documented_options_are_the_real_ones(command):
    documented = {name for entry in entries(command) for name in re.findall(OPTION, entry)}
    real = real_options(command)
    assert EVERYWHERE < real
    if command == "heapthr":
        debugging = output(SCRIPTS / command, "--help-debug").split("options for heapthr:")[-1]
        real |= set(re.findall(rf"^    ({OPTION})", debugging.split("\n\n")[0], re.MULTILINE))
    assert documented | EVERYWHERE == real


def test_documented_verbs_are_the_real_ones():
    documented = {entry.split()[0] for entry in entries("heapthr_control") if entry[0] != "-"}
    assert documented == real_verbs()


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_is_well_formed(command):
    formatter = [need("groff"), "-k", "-man", "-ww", "-Tutf8", "-P-cbou"]
    page = output(*formatter, input=man_page(command))
    assert f"{command} - " in page.replace("\N{MINUS SIGN}", "-")
    assert "`" not in page


@pytest.mark.parametrize("command", ["heapthr_print", "heapthr_control"])
def test_version_is_the_builds(command):
    version = re.search(r"HT_VERSION_NUMBER\], \[(.*)\]", (SOURCE / "configure.m4").read_text())[1]
    assert output(SCRIPTS / command, "--version") == f"{command} {version}\n"


def completions(line, folder):
    """What bash offers for a tab at the end of `line`."""
    library = Path("/usr/share/bash-completion/bash_completion")
    if not library.exists():
        missing("bash-completion")
    script = """. "$1"; . "$2"; COMP_LINE=$3 COMP_POINT=${#3}; shift 3
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _heapthr "$1"; printf '%s\\n' "${COMPREPLY[@]}" """
    words = re.findall(r"=|[^= ]+", line) + [""] * line.endswith(" ")
    command = ["bash", "-c", script, "-", library, SCRIPTS / "completion.bash", line, *words]
    environment = {**os.environ, "PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    return set(execute(command, cwd=folder, env=environment).stdout.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_completed(command, tmp_path):
    offered = {word.rstrip("=") for word in completions(f"{command} --", tmp_path)}
    assert offered == real_options(command)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("heapthr --separate-threads=", {"auto", "yes", "no"}),
        ("heapthr --separate-threads=no --leak-c", {"--leak-check="}),
        ("heapthr --separate-threads=no basenam", {"basename"}),
        ("heapthr_print --by=thr", {"thread", "thread-name"}),
        ("heapthr_print --by=line heap", {"heapthr.out.1"}),
        ("heapthr_control sta", {"start", "status"}),
    ],
)
def test_values_programs_files_and_verbs_are_completed(line, expected, tmp_path):
    (tmp_path / "heapthr.out.1").touch()
    assert completions(line, tmp_path) == expected


def test_attach_completes_processes_and_duration_no_files(tmp_path):
    (tmp_path / "a-file").touch()
    assert str(os.getpid()) in completions("heapthr --attach=", tmp_path)
    assert completions("heapthr --attach=1 --duration=", tmp_path) == set()
