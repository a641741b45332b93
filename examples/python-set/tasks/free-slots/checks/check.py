import itertools
import unittest

from office.rooms import free_slots


def hour_by_hour(bookings, opens, closes):
    runs = itertools.groupby(range(opens, closes), lambda hour: any(start <= hour < end for start, end in bookings))
    free = [list(hours) for taken, hours in runs if not taken]
    return [(hours[0], hours[-1] + 1) for hours in free]


class FreeSlotsTest(unittest.TestCase):
    def test_every_small_diary(self):
        spans = list(itertools.combinations_with_replacement(range(8), 2))
        for count in range(3):
            for diary in itertools.product(spans, repeat=count):
                bookings = list(diary)
                self.assertEqual(free_slots(bookings, 2, 6), hour_by_hour(diary, 2, 6), diary)
                self.assertEqual(bookings, list(diary))
