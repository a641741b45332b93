import unittest

from office.money import split


class SplitTest(unittest.TestCase):
    def test_the_first_people_pay_the_extra_cents(self):
        self.assertEqual(split(1000, 3), [334, 333, 333])
        self.assertEqual(split(2, 4), [1, 1, 0, 0])
        self.assertEqual(split(10**18 + 3, 2), [5 * 10**17 + 2, 5 * 10**17 + 1])

    def test_a_refund_mirrors_its_bill(self):
        self.assertEqual(split(-1000, 3), [-334, -333, -333])

    def test_somebody_must_pay(self):
        for people in (0, -1):
            self.assertRaises(ValueError, split, 100, people)
