import unittest
from datetime import date

from office import billing, cache, jobs, money, rooms


class OfficeTest(unittest.TestCase):
    def test_split(self):
        self.assertEqual(money.split(900, 3), [300, 300, 300])

    def test_due_dates(self):
        self.assertEqual(billing.due_dates(date(2024, 4, 5), 2), [date(2024, 4, 5), date(2024, 5, 5)])

    def test_free_slots(self):
        self.assertEqual(rooms.free_slots([(10, 12)], 9, 17), [(9, 10), (12, 17)])

    def test_cache(self):
        recent = cache.Cache(size=2, ttl=60)
        recent.put("a", 1)
        self.assertEqual(recent.get("a"), 1)

    def test_order(self):
        self.assertEqual(jobs.order({"pay": ["bill"], "bill": []}), ["bill", "pay"])
