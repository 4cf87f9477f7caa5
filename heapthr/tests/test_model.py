"""model/ as ordinary C, against a naive reference, under ASan and UBSan."""

import pytest
from harness import SOURCE, TESTS, execute, need


@pytest.fixture(scope="module")
def properties(tmp_path_factory):
    program = tmp_path_factory.mktemp("model") / "model_properties"
    sources = [TESTS / "unit" / "model_properties.c", TESTS / "unit" / "port_libc.c"]
    flags = ["-O1", "-g", "-Wall", "-Wextra", "-Werror", "-I", SOURCE]
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    model = sorted((SOURCE / "model").glob("*.c"))
    done = execute([need("gcc"), *flags, *sanitizers, *sources, *model, "-o", program])
    assert done.returncode == 0, done.stderr
    return program


def test_model_equals_a_naive_reference(properties):
    for seed in range(1, 9):
        done = execute([properties, seed])
        assert done.stdout == "model agrees\n", f"seed {seed}: {done.stderr}"
