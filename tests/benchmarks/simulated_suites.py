"""The suites behind the error rates. Each choice here moves the power, so none may be tuned to reach a figure.

- Prompts: the median public skill has five, and a third have three or fewer.
- Assertions: a quarter of public skills have only an expected output, which is one assertion. How strongly several
  agree is unknown, so weak, medium and strong correlation each take another quarter.
- Level: the lower arm is at 5%, the arms straddle 50% (the noisiest place), or the higher arm is at 95%.
  So every suite exists at every delta, and the means at different deltas are over the same suites.
- Shape: each departs from "even" in one way. Skew goes both ways, as either arm can be the erratic one.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

PROMPTS = (1, 2, 3, 5, 8, 12, 30)
SCORINGS = ((1, 1.0), (4, 0.8), (4, 0.5), (4, 0.2))  # assertions, and the correlation between any two on an answer
LEVELS = (0.05, 0.5, 0.95)
SHAPES = ("even", "unequal difficulty", "unequal importance", "opposite effects")
SKEWS = ("skewed, erratic skill", "skewed, erratic baseline")
LOGIT_SPREAD = 3  # about a mean of 50%, prompts range from 5% to 95%


@dataclass(frozen=True)
class Suite:
    prompts: int
    assertions: int
    correlation: float | None  # None where the skew sets it
    level: float
    shape: str
    delta: float

    @property
    def weights(self):
        return 1.0 + np.arange(self.prompts) % 5 if self.shape == "unequal importance" else np.ones(self.prompts)

    @property
    def rates(self):
        """Each prompt's true pass rate, with the skill and without it."""
        middle = np.clip(self.level, LEVELS[0] + abs(self.delta) / 2, LEVELS[-1] - abs(self.delta) / 2)
        tilts = {"unequal difficulty": (1, 1), "opposite effects": (1, -1)}.get(self.shape, (0, 0))
        offsets = np.linspace(-LOGIT_SPREAD, LOGIT_SPREAD, self.prompts)
        means = middle + self.delta / 2, middle - self.delta / 2
        return np.stack([spread_about(mean, tilt * offsets) for mean, tilt in zip(means, tilts, strict=True)])

    def draw(self, rng, runs, repeats):
        """Assertions passed, by run, arm, prompt and repeat."""
        size, rates = (runs, 2, self.prompts, repeats), self.rates[:, :, None]
        all_or_nothing = self.assertions * (rng.random(size) < rates)
        if self.shape in SKEWS:
            mean = (self.assertions * rates).round(9)
            steady = mean.astype(int) + (rng.random(size) < mean % 1)
            return np.where(np.arange(2)[:, None, None] == SKEWS.index(self.shape), all_or_nothing, steady)
        return np.where(rng.random(size) < self.correlation, all_or_nothing, rng.binomial(self.assertions, rates, size))


def spread_about(mean, logit_offsets):
    return expit(brentq(lambda centre: expit(centre + logit_offsets).mean() - mean, -20, 20) + logit_offsets)


def grid(delta):
    for prompts, level in itertools.product(PROMPTS, LEVELS):
        for shape, scoring in itertools.product(SHAPES if prompts > 1 else SHAPES[:1], SCORINGS):
            yield Suite(prompts, *scoring, level, shape, delta)
        for shape in SKEWS:
            yield Suite(prompts, 4, None, level, shape, delta)


def traps():
    """Useless skills that fool a t interval most: one arm never varies, and the other's rare answers go unseen.

    They count towards the worst cases, and towards no mean.
    """
    for prompts, assertions in itertools.product(PROMPTS, (4, 6)):
        yield Suite(prompts, assertions, None, 1 - 1 / assertions, SKEWS[0], 0)
        yield Suite(prompts, assertions, None, 1 / assertions, SKEWS[1], 0)
