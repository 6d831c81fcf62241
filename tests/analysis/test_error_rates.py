"""A quick slice of tests/benchmarks/error_rates.py."""

import numpy as np

from tests.benchmarks.error_rates import measure, suites


def test_few_useless_skills_are_published_and_strong_ones_are():
    def mean(gain):
        chosen = [suite for suite in suites() if suite.gain == gain][::9]
        return np.mean([measure(suite, seed, 60)[:, 0] for seed, suite in enumerate(chosen)], axis=0)

    (false_publish, coverage, _), (power, _, _) = mean(0), mean(0.5)
    assert false_publish <= 0.025
    assert coverage >= 0.95
    assert power >= 0.99
