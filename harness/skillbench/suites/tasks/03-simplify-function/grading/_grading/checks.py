import ast
import itertools
import runpy
import sys
import unittest
from pathlib import Path

from parcels import rates
from run import HERE, ROOT

BEFORE = HERE / "before.py"
ZONES = ("local", "domestic", "overseas", "moon", "Local", "")
WEIGHTS = [step + offset for step in range(0, 31001, 250) for offset in (-1, 0, 1)]
BLOCKS = (ast.If, ast.For, ast.While)


def outcome(postage, *arguments, **options):
    try:
        return repr(postage(*arguments, **options))
    except ValueError as error:
        return repr(error)


def depth(node):
    """How deeply ifs and loops nest. An elif is level with its if."""
    deepest = 0
    for inner in ast.iter_child_nodes(node):
        is_elif = isinstance(node, ast.If) and node.orelse == [inner] and inner.col_offset == node.col_offset
        deepest = max(deepest, depth(inner) + (isinstance(inner, BLOCKS) and not is_elif))
    return deepest


def parse(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def statements(tree):
    """Docstrings, imports and declared fields are not what makes code hard to follow."""
    free = (ast.Expr, ast.Import, ast.ImportFrom, ast.AnnAssign)
    return sum(isinstance(node, ast.stmt) and not isinstance(node, free) for node in ast.walk(tree))


class SamePrices(unittest.TestCase):
    def test_every_call_ends_as_it_did(self):
        before = runpy.run_path(str(BEFORE))["postage"]
        for call in itertools.product(ZONES, WEIGHTS, (False, True), (False, True)):
            was = outcome(before, *call)
            named = dict(zip(("zone", "grams", "express", "member"), call))
            self.assertEqual(outcome(rates.postage, *call), was, f"postage{call}")
            self.assertEqual(outcome(rates.postage, **named), was, f"postage(**{named})")


class Simpler(unittest.TestCase):
    def setUp(self):
        """Reads every file that a price depends on, so that moving the function elsewhere does not help."""
        rates.postage("local", 1)
        files = {Path(each.__file__) for each in list(sys.modules.values()) if getattr(each, "__file__", None)}
        self.trees = {path: parse(path) for path in files if ROOT in path.parents and HERE not in path.parents}

    def test_functions_are_short(self):
        for node in itertools.chain.from_iterable(map(ast.walk, self.trees.values())):
            if isinstance(node, (ast.FunctionDef, ast.Lambda)):
                lines = node.end_lineno - node.lineno + 1
                self.assertLessEqual(lines, 30, f"lines in {getattr(node, 'name', 'a lambda')}")

    def test_nesting_is_shallow(self):
        for path, tree in self.trees.items():
            self.assertLessEqual(depth(tree), 2, f"levels of nesting in {path.name}")

    def test_there_is_less_code(self):
        now = sum(statements(tree) for path, tree in self.trees.items() if path.name != "checkout.py")
        self.assertLess(now, statements(parse(BEFORE)), "statements now and before")
