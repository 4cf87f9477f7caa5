"""model/ as ordinary C, against a naive reference, under ASan and UBSan."""

import pytest
from harness import SOURCE, TESTS, execute, need


def compile_with_model(folder, name, *others):
    program = folder / name
    sources = [TESTS / "unit" / f"{name}.c", SOURCE / "native" / "collector" / "port.c"]
    sources += [SOURCE / other for other in others]
    flags = ["-O1", "-g", "-Wall", "-Wextra", "-Werror", "-I", SOURCE]
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    model = sorted((SOURCE / "engine" / "model").glob("*.c"))
    model.append(SOURCE / "engine" / "base" / "format.c")
    done = execute([need("gcc"), *flags, *sanitizers, *sources, *model, "-o", program])
    assert done.returncode == 0, done.stderr
    return program


def test_model_equals_a_naive_reference(tmp_path):
    properties = compile_with_model(tmp_path, "model_properties")
    for seed in range(1, 9):
        done = execute([properties, seed])
        assert done.stdout == "model agrees\n", f"seed {seed}: {done.stderr}"


@pytest.mark.slow
def test_pieces_count_each_byte_once_and_make_no_false_peak(tmp_path):
    pieces = compile_with_model(tmp_path, "pieces_random")
    for seed in range(1, 9):
        done = execute([pieces, seed])
        assert done.stdout == "pieces agree\n", f"seed {seed}: {done.stderr}"


@pytest.mark.slow
def test_a_forked_childs_own_figures_equal_a_naive_reference(tmp_path):
    forks = compile_with_model(tmp_path, "forks_random")
    for seed in range(1, 5):
        done = execute([forks, seed])
        assert done.stdout == "own blocks agree\n", f"seed {seed}: {done.stderr}"


@pytest.mark.slow
def test_timed_snapshots_stay_level_and_even_for_a_day(tmp_path):
    day = compile_with_model(tmp_path, "snapshots_of_a_day")
    for sites, bound in [(10, 100), (40_000, 6)]:
        done = execute([day, sites, bound])
        assert done.stdout == "level and even\n", f"{sites} sites: {done.stderr}"


@pytest.mark.slow
def test_a_sampled_heap_must_grow_beyond_chance_for_a_checkpoint(tmp_path):
    bursts = compile_with_model(tmp_path, "sampled_bursts", "engine/store/checkpoints.c")

    def steps(sample_bytes, count):
        return list(map(int, execute([bursts, sample_bytes, count]).stdout.split()))

    # 4 MB are eight steps.
    assert steps(0, 100) == steps(1024, 100) == list(range(8, 100, 8))
    # A step is one sample, and (n - m)^2 = 4^2 (n + m) for each m and the n after it.
    assert steps(512 << 10, 250) == [16, 48, 96, 160, 240]
