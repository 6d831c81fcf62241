import unittest
from fractions import Fraction

from pantry import Ingredient, scale


class Scaling(unittest.TestCase):
    def test_doubling(self):
        [flour] = scale([Ingredient("flour", Fraction(3, 4), "cup")], serves=4, wanted=8)
        self.assertEqual(str(flour), "1 1/2 cup flour")

    def test_ingredient_without_a_unit(self):
        [eggs] = scale([Ingredient("eggs", Fraction(6))], serves=3, wanted=1)
        self.assertEqual(str(eggs), "2 eggs")
