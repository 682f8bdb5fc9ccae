from itertools import count

import pytest

import labrc


@pytest.fixture
def run(tmp_path):
    """`labrc.run`, into a new file each time."""
    numbers = count()

    def run(recipe, settings=None, **options):
        out = tmp_path / f"run{next(numbers)}.h5"
        return labrc.run(recipe, set=settings, out=out, **{"figure": False} | options)

    return run
