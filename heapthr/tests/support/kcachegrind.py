"""KCachegrind itself, without a screen."""

import os
import subprocess

from harness import TIMEOUT_S, need


def kcachegrind_errors(file):
    """It loads its arguments in order, so its complaint about a second file ends the wait."""
    last = file.with_name("last")
    last.write_text("# callgrind format\nevents: A\nfn=f\n1 1\nthis is no line\n")
    environment = {
        "PATH": os.environ["PATH"],
        "QT_QPA_PLATFORM": "offscreen",
        **dict.fromkeys(["HOME", "XDG_RUNTIME_DIR"], str(file.parent)),
    }
    command = [need("dbus-run-session"), "--", need("kcachegrind"), file, last]
    limit = [need("timeout"), str(TIMEOUT_S)]
    with subprocess.Popen(
        [*limit, *command],
        env=environment,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as viewer:
        try:
            errors = []
            for line in viewer.stderr:
                if str(last) in line:
                    return errors
                if str(file) in line:
                    errors.append(line)
            raise AssertionError(f"KCachegrind never came to the second file: {errors}")
        finally:
            os.killpg(viewer.pid, 9)
