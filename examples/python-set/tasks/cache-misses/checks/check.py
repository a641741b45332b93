import unittest

from office.cache import Cache


class CacheTest(unittest.TestCase):
    def setUp(self):
        self.now = 0
        self.cache = Cache(2, 10, clock=lambda: self.now)
        self.cache.put("a", 0)
        self.now = 5
        self.cache.put("b", None)

    def held(self):
        return "".join(key for key in "abc" if self.cache.get(key, "miss") != "miss")

    def test_a_hit_does_not_extend_life(self):
        self.assertEqual(self.held(), "ab")
        self.now = 10
        self.assertEqual(self.held(), "b")

    def test_a_hit_is_use(self):
        self.assertEqual(self.cache.get("a"), 0)
        self.cache.put("c", 3)
        self.assertEqual(self.held(), "ac")

    def test_a_put_is_use(self):
        self.cache.put("a", 1)
        self.cache.put("c", 3)
        self.now = 14
        self.assertEqual(self.held(), "ac")

    def test_replacing_needs_no_room(self):
        self.cache.put("b", 2)
        self.assertEqual(self.held(), "ab")

    def test_expired_entries_go_first(self):
        self.cache.get("a")
        self.now = 10
        self.cache.put("c", 3)
        self.assertEqual(self.held(), "bc")
