"""The lint of the direction of includes."""

import pytest
from harness import SOURCE, execute

CHECK = ["sh", SOURCE / "scripts" / "check_includes.sh"]


def check(folder, file, included):
    (folder / file).parent.mkdir(parents=True)
    (folder / file).write_text(f"/* A file. */\n#include {included}\n")
    return execute([*CHECK, folder])


@pytest.mark.parametrize(
    ("file", "included"),
    [
        ("engine/model/a.c", '"engine/track/track.h"'),
        ("engine/model/a.c", '"../track/track.h"'),
        ("engine/control/a.h", '"pub_tool_basics.h"'),
        ("engine/control/a.c", "<valgrind/valgrind.h>"),
        ("engine/control/a.c", '"client/heapthr.h"'),
        ("engine/track/a.c", '"tool/compat.h"'),
        ("engine/track/a.c", '"unwind/walk.h"'),
        ("engine/unlisted/a.c", "<stdint.h>"),
        ("unwind/a.c", '"native/events.h"'),
        ("unwind/a.c", '"engine/model/sites.h"'),
        ("tool/hooks/a.c", '"native/events.h"'),
        ("native/agent/a.c", '"tool/compat.h"'),
        ("native/agent/a.c", '"pub_tool_basics.h"'),
    ],
)
def test_an_include_against_the_order_fails(tmp_path, file, included):
    done = check(tmp_path, file, included)
    assert done.returncode != 0
    assert done.stdout.startswith(f"{file}:2: includes {included[1:-1]}: ")


def test_an_include_along_the_order_passes(tmp_path):
    assert check(tmp_path, "engine/track/a.c", '"engine/model/sites.h"').returncode == 0
