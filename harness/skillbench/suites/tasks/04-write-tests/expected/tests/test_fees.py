import unittest
from datetime import datetime, timedelta

from garage.fees import fee

ENTERED = datetime.fromisoformat("2024-06-03T09:00")


def charge(hours=0, minutes=0, seconds=0, **options):
    return fee(ENTERED, ENTERED + timedelta(hours=hours, minutes=minutes, seconds=seconds), **options)


class Fees(unittest.TestCase):
    def test_short_stays_are_free(self):
        self.assertEqual([charge(), charge(0, 15), charge(0, 15, 1)], [0, 0, 300])

    def test_started_hours_are_charged(self):
        self.assertEqual([charge(1), charge(1, 0, 1), charge(2), charge(8)], [300, 500, 500, 1700])

    def test_each_day_has_a_limit(self):
        self.assertEqual([charge(9), charge(24), charge(40), charge(72)], [1800, 1800, 3600, 5400])

    def test_a_later_day_has_no_first_hour_and_no_free_minutes(self):
        self.assertEqual([charge(24, 0, 1), charge(26)], [2000, 2200])

    def test_vehicles_scale_the_limited_fee(self):
        self.assertEqual([charge(1, vehicle="motorcycle"), charge(1, vehicle="van")], [150, 450])
        self.assertEqual([charge(20, vehicle="motorcycle"), charge(20, vehicle="van")], [900, 2700])

    def test_a_permit_comes_off_last_and_once(self):
        self.assertEqual([charge(1, permit=True), charge(3, permit=True), charge(72, permit=True)], [0, 200, 4900])
        self.assertEqual(charge(3, vehicle="van", permit=True), 550)

    def test_a_lost_ticket_sets_the_least_fee(self):
        self.assertEqual([charge(0, 5, lost_ticket=True), charge(48, lost_ticket=True)], [2500, 3600])
        self.assertEqual(charge(1, vehicle="motorcycle", permit=True, lost_ticket=True), 2500)

    def test_leaving_before_entering(self):
        with self.assertRaises(ValueError):
            charge(seconds=-1)

    def test_unknown_vehicle(self):
        for minutes in (5, 90):
            with self.subTest(minutes=minutes), self.assertRaises(ValueError):
                charge(0, minutes, vehicle="bus")
