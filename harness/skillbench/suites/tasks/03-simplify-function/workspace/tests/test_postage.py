import unittest

from parcels.checkout import options
from parcels.rates import postage


class Postage(unittest.TestCase):
    def test_small_local_parcel(self):
        self.assertEqual(postage("local", 300), 400)

    def test_started_kilos_are_charged(self):
        self.assertEqual(postage("domestic", 3200), 1100)

    def test_members_pay_less(self):
        self.assertEqual(postage("domestic", 1200, express=True, member=True), 1530)

    def test_unknown_zone(self):
        with self.assertRaises(ValueError):
            postage("moon", 100)


class Checkout(unittest.TestCase):
    def test_both_services_are_offered(self):
        self.assertEqual(options("overseas", [400, 900]), {"standard": 3100, "express": 7750})

    def test_heavy_overseas_box_goes_standard_only(self):
        self.assertEqual(list(options("overseas", [12000])), ["standard"])
