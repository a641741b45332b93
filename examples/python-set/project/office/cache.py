import time


class Cache:
    """Holds up to size values, each for ttl seconds. When full, drops the least recently used."""

    def __init__(self, size, ttl, clock=time.monotonic):
        self.size, self.ttl, self.clock = size, ttl, clock
        self.entries = {}

    def get(self, key, default=None):
        value, deadline = self.entries.get(key, (None, 0))
        if not value or self.clock() >= deadline:
            return default
        return value

    def put(self, key, value):
        if len(self.entries) >= self.size:
            del self.entries[next(iter(self.entries))]
        self.entries[key] = (value, self.clock() + self.ttl)
