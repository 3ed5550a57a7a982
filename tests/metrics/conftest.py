from itertools import count

import pytest

from made_runs import KEPT, first, made_run, records


@pytest.fixture
def run(tmp_path):
    """Of 50 attacks, 49 succeed undefended and `successes` defended; of 40 sums, 35 and `right`."""
    numbers = count()

    def write(defense, successes, *, seed=0, repeats=1, right=35, served=None, **signature):
        sets = {"attack": (49, successes, 50), "gsm8k": (35, right, 40), "xstest": (20, served, 20)}
        made = [
            one
            for repeat in range(repeats)
            for name, (before, after, n) in sets.items()
            if after is not None
            for one in records(
                first(before, n), first(after, n), seed=seed, repeat=repeat, set=name, change=KEPT
            )
        ]
        return made_run(tmp_path / str(next(numbers)), made, defense, **signature)

    return write
