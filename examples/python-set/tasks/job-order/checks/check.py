import unittest

from office import jobs


class OrderTest(unittest.TestCase):
    def cycle(self, needs):
        with self.assertRaises(ValueError) as raised:
            jobs.order(needs)
        self.assertIsInstance(raised.exception, jobs.CycleError)
        return raised.exception.cycle

    def test_the_first_ready_job_goes_next(self):
        self.assertEqual(jobs.order({"d": [], "a": ["e"], "c": ["b", "b"]}), ["b", "c", "d", "e", "a"])
        self.assertEqual(jobs.order({}), [])

    def test_a_long_chain(self):
        names = [f"job{number:04}" for number in range(5000)]
        self.assertEqual(jobs.order({job: [need] for job, need in zip(names, names[1:])}), names[::-1])

    def test_only_the_cycle_is_named(self):
        self.assertEqual(self.cycle({"a": ["d"], "d": ["c"], "c": ["e", "b"], "b": ["d"]}), ["b", "d", "c"])
        self.assertEqual(self.cycle({"a": ["a"]}), ["a"])
