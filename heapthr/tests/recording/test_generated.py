"""A few of the generated programs. `make check-generated` runs thousands."""

import pytest
from generated import check

pytestmark = pytest.mark.both_recorders


@pytest.mark.parametrize("seed", range(4))
def test_profile_matches_to_the_byte(tmp_path, seed):
    check(seed, tmp_path)
