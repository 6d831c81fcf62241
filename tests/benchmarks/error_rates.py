"""How often the verdict is wrong, beside four simpler rules. It drives the product's own decision code.

Run: python -m tests.benchmarks.error_rates
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import ceil

import numpy as np

from skillbench.analysis.interval import Score
from skillbench.analysis.rule import decide
from skillbench.core.experiment import Rule

PROMPTS = (1, 2, 3, 5, 8, 12, 30)
BASE_RATES = (0.05, 0.2, 0.5, 0.8, 0.95)
GAINS = (0.1, 0.2, 0.3, 0.5)
RULES = ("skillbench", "fixed size", "delta above zero", "pooled Wilson", "bootstrap over prompts")
USUAL_REPEATS = 3
Z = 1.959964


@dataclass(frozen=True)
class Suite:
    prompts: int
    assertions: int
    base_rate: float
    gain: float
    shape: str

    def rates(self):
        """Each prompt's true pass rate with the skill and without it, and its weight."""
        swing = np.linspace(-1, 1, self.prompts) if self.prompts > 1 else np.zeros(1)
        room = min(self.base_rate, 1 - self.base_rate - self.gain)
        baseline = np.full(self.prompts, self.base_rate)
        skill, weights = baseline + self.gain, np.ones(self.prompts)
        if self.shape == "unequal prompts":
            baseline, skill = baseline + 0.9 * room * swing, skill + 0.9 * room * swing
            weights = 1 + np.arange(self.prompts) % 5
        elif self.shape == "opposite effects":
            baseline, skill = baseline - 0.9 * room * swing, skill + 0.9 * room * swing
        return skill, baseline, weights

    def draw(self, rng, repeats):
        """Assertions passed, by arm, prompt and repeat. Half of the answers pass or fail as a whole."""
        rates = np.stack(self.rates()[:2])[:, :, None]
        size = (2, self.prompts, repeats)
        whole = self.assertions * (rng.random(size) < rates)
        passed = np.where(rng.random(size) < 0.5, whole, rng.binomial(self.assertions, rates, size))
        if self.shape == "skewed scores":  # one arm is all or nothing, and the other as steady as it can be
            mean = self.assertions * rates[1]
            passed = np.stack([whole[0], np.floor(mean) + (rng.random(size[1:]) < mean % 1)]).astype(int)
        return passed


def suites():
    shapes = ("even", "unequal prompts", "opposite effects", "skewed scores")
    for suite in itertools.starmap(Suite, itertools.product(PROMPTS, (1, 4), BASE_RATES, (0, *GAINS), shapes)):
        needs_prompts = suite.shape in ("unequal prompts", "opposite effects") and suite.prompts == 1
        needs_assertions = suite.shape == "skewed scores" and suite.assertions == 1
        if suite.base_rate + suite.gain <= 1 and not needs_prompts and not needs_assertions:
            yield suite


def ours(rule, passed, suite, weights):
    scores = [Score(number, suite.assertions - number) for number in range(suite.assertions + 1)]
    arms = [[[scores[number] for number in cell] for cell in arm] for arm in passed.tolist()]
    last = decide(rule, weights.tolist(), lambda n: [[cell[:n] for cell in arm] for arm in arms]).looks[-1]
    return *last.estimate.interval, last.answers


def wilson(hits, total):
    reach = Z * np.sqrt(hits * (total - hits) / total + Z**2 / 4)
    return hits / total, *((hits + Z**2 / 2 + side * reach) / (total + Z**2) for side in (-1, 1))


def others(rng, passed, suite, weights):
    """The usual rules, at the three repeats that they are usually given."""
    passed = passed[:, :, :USUAL_REPEATS]
    answers, by_prompt = passed.size, (passed[0] - passed[1]).mean(axis=1) / suite.assertions
    delta = round(np.average(by_prompt, weights=weights), 12)
    yield delta, delta, answers
    (a, a_low, a_high), (b, b_low, b_high) = (wilson(arm.sum(), arm.size * suite.assertions) for arm in passed)
    yield a - b - np.hypot(a - a_low, b_high - b), a - b + np.hypot(a_high - a, b - b_low), answers
    picks = rng.integers(suite.prompts, size=(400, suite.prompts))
    resampled = np.average(by_prompt[picks], axis=1, weights=weights[picks])
    yield *np.quantile(resampled, [0.025, 0.975]).round(12), answers


def measure(suite, seed, runs):
    """For each rule: the share published, the share of intervals that hold the true delta, and mean answers."""
    rng, weights = np.random.default_rng(seed), suite.rates()[2]
    most = max(2, ceil(48 / suite.prompts))
    results = []
    for _ in range(runs):
        passed = suite.draw(rng, max(most, USUAL_REPEATS))
        sequential, fixed = (ours(rule, passed, suite, weights) for rule in (Rule(), Rule(runs=most)))
        results.append([sequential, fixed, *others(rng, passed, suite, weights)])
    low, high, answers = np.array(results).transpose(2, 0, 1)
    return np.stack([low > 0, (low <= suite.gain) & (suite.gain <= high), answers]).mean(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="simulated runs of each suite")
    runs, every = parser.parse_args().runs, list(suites())
    with ProcessPoolExecutor() as pool:
        found = np.array(list(pool.map(measure, every, range(len(every)), itertools.repeat(runs), chunksize=8)))
    gains = np.array([suite.gain for suite in every])
    published, covered, answers = found.transpose(1, 0, 2)
    rows = {
        "Useless skill published, worst suite": published[gains == 0].max(axis=0),
        "Useless skill published, mean": published[gains == 0].mean(axis=0),
        "Interval holds the truth, worst suite": covered.min(axis=0),
        **{f"Published at +{100 * gain:.0f} points": published[gains == gain].mean(axis=0) for gain in GAINS},
    }
    print(f"{len(every)} suites, {sum(gains == 0)} of them with a useless skill; {runs} runs each\n")
    print("| | " + " | ".join(RULES) + " |\n" + "|---" * (len(RULES) + 1) + "|")
    for name, values in rows.items():
        print(f"| {name} | " + " | ".join(f"{value:.1%}" for value in values) + " |")
    for gain in (0, 0.5):
        means = answers[gains == gain].mean(axis=0)
        print(f"| Answers at +{100 * gain:.0f} points | " + " | ".join(f"{value:.0f}" for value in means) + " |")
    print(f"\nWorst suite for skillbench: {every[np.where(gains == 0, published[:, 0], 0).argmax()]}")


if __name__ == "__main__":
    main()
