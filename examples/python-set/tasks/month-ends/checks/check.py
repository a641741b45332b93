import unittest
from datetime import date

from office.billing import due_dates


class DueDatesTest(unittest.TestCase):
    def test_a_short_month_does_not_move_later_bills(self):
        want = ["2023-11-30", "2023-12-30", "2024-01-30", "2024-02-29", "2024-03-30"]
        self.assertEqual([str(day) for day in due_dates(date(2023, 11, 30), 5)], want)

    def test_several_years(self):
        self.assertEqual(due_dates(date(2098, 1, 31), 26)[-1], date(2100, 2, 28))

    def test_no_bills(self):
        self.assertEqual(due_dates(date(2024, 1, 1), 0), [])
