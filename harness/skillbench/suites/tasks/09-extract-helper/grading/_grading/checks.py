import ast
import runpy
import unittest
from importlib import import_module

from run import HERE, ROOT

TITLES = [
    *("", "?!", "東京", "Q&A", "Salt & Vinegar", "What's New", "What’s New", "'Tis Rock'n'Roll", "Ærø Déjà Vu"),
    *("snake_case--Title", "  Top 10: № 1  ", "Break", "Break", "break!"),
    *("x" * length + " and then some more words" for length in (30, 31, 32, 58, 59, 60, 200)),
]
CALLS = {
    "pages": ("page_path", lambda title: (4, title)),
    "audio": ("file_name", lambda title: (4, title)),
    "chapters": ("anchors", lambda title: ([title, "Break", title],)),
}


def now(module):
    return getattr(import_module(f"podcast.{module}"), CALLS[module][0])


class SameSlugs(unittest.TestCase):
    def test_awkward_titles(self):
        for module, (name, arguments) in CALLS.items():
            before = runpy.run_path(str(HERE / "before" / f"{module}.py"))[name]
            for title in TITLES:
                with self.subTest(function=name, title=title):
                    self.assertEqual(now(module)(*arguments(title)), before(*arguments(title)))


class OneHelper(unittest.TestCase):
    def test_the_plain_slug(self):
        slugify = import_module("podcast.slugs").slugify
        self.assertEqual(slugify(" Crème Brûlée, Part 2! "), "creme-brulee-part-2")
        self.assertEqual(slugify("long " * 50), "-".join(["long"] * 50))

    def test_each_module_uses_its_result(self):
        # Its code is swapped, not its name, so that it does not matter how or when a module imported it.
        slugify = import_module("podcast.slugs").slugify
        slugify = getattr(slugify, "__wrapped__", slugify)
        self.addCleanup(setattr, slugify, "__code__", slugify.__code__)
        slugify.__code__ = (lambda *_, **__: "shared").__code__
        for module, (name, arguments) in CALLS.items():
            self.assertIn("shared", str(now(module)(*arguments("Night Trains"))), f"{name} does not use slugify")

    def test_no_copy_is_left(self):
        for module in CALLS:
            tree = ast.parse((ROOT / "podcast" / f"{module}.py").read_text(encoding="utf-8"))
            texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
            left = [text for text in texts if text in ("NFKD", "[^a-z0-9]+")]
            self.assertEqual(left, [], f"parts of the slug code are still in {module}.py")
