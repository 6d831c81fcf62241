import unittest
from concurrent.futures import ThreadPoolExecutor

from run import HERE, problems_with

# The bugs are planted in the rewrite, so that a test which recognises the source text cannot tell them from it.
REWRITE = (HERE / "rewrite.py").read_text(encoding="utf-8")
BUGS = {
    "exactly 15 minutes is charged": ("seconds <= 900", "seconds < 900"),
    "an exact hour starts the next": ("math.ceil(seconds / 3600)", "int(seconds // 3600) + 1"),
    "seconds do not start an hour": ("math.ceil(seconds / 3600)", "math.ceil(seconds // 60 / 60)"),
    "the free minutes return each day": ("/ 3600)", "/ 3600) - (0 < seconds % 86400 <= 900)"),
    "the first hour's price returns each day": ("(100 if start == 0 else 0)", "100"),
    "the daily limit comes after the vehicle's rate": ("min(day, 1800)", "min(day, 3600 // halves[vehicle])"),
    "a permit can make the fee negative": ("max(total - 500, 0)", "total - 500"),
    "a permit comes off before the vehicle's rate": ("total - 500", "total - 250 * halves[vehicle]"),
    "a permit comes off once per day": ("total - 500", "total - 500 * math.ceil(hours / 24)"),
    "a lost ticket lowers a long stay's fee": ("max(total, 2500)", "2500"),
    "a lost ticket is free on a short stay": ("if lost_ticket:", "if lost_ticket and hours:"),
    "a permit lowers a lost ticket's price": ("max(total, 2500)", "max(total, 2500 - 500 * permit)"),
    "leaving before entering is free": ("seconds < 0", "False"),
    "leaving at the moment of entry is refused": ("seconds < 0", "seconds <= 0"),
    "an unknown vehicle is free on a short stay": (
        "    if vehicle not in halves:",
        "    if vehicle not in halves and seconds <= 900:\n        return 0\n    if vehicle not in halves:",
    ),
}


class CatchesBugs(unittest.TestCase):
    def test_only_wrong_code_fails(self):
        if problems := problems_with("garage/fees.py", REWRITE):
            self.fail(f"The tests fail on a correct rewrite:\n{problems[0][-500:]}")
        with ThreadPoolExecutor(4) as pool:
            noticed = pool.map(lambda edit: problems_with("garage/fees.py", REWRITE.replace(*edit)), BUGS.values())
        missed = [bug for bug, problems in zip(BUGS, noticed) if not problems]
        if missed:
            self.fail(f"The tests miss {len(missed)} of {len(BUGS)} bugs: {'; '.join(missed)}.")
