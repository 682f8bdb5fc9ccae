import sys

import pytest

from faults.campaign import passed, plan
from faults.trial import run_trial

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are Linux's")


@pytest.mark.parametrize(("fault", "sample", "seed"), list(plan(14, seed=0)))
def test_no_fault_costs_the_sample_or_the_data(fault, sample, seed, tmp_path):
    verdict = run_trial(fault, sample, seed, tmp_path)
    # The deadlines themselves are for `make faults`, on a computer that has nothing else to do.
    assert passed(verdict, slack=10), verdict
