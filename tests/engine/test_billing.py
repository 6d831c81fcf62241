"""What an answer is said to cost."""

import pytest

from skillbench.core.calls import Outcome, Usage
from skillbench.core.experiment import Price, Rates
from skillbench.core.work import Transcript
from skillbench.engine.billing import Billing
from skillbench.engine.brakes import Budget, Halt
from skillbench.providers.catalog import resolve

TIERED = Price(tiers=(Rates(input=1, output=0), Rates(input=5, output=0, above_tokens=100_000)))


@pytest.mark.parametrize(("turns", "dollars"), [(10, 0.3), (2, 1.5), (0, 1.5)])
def test_an_agents_many_short_calls_are_not_priced_as_one_long_one(turns, dollars):
    billing = Billing(resolve("gpt-6-luna"), TIERED, Budget(None, Halt()))
    outcome = Outcome(usage=Usage(input_tokens=300_000, output_tokens=0), transcript=Transcript(turns=turns))
    assert billing.charged(outcome, None).cost_usd == pytest.approx(dollars)
