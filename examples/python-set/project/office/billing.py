from datetime import timedelta


def due_dates(start, count):
    """Return the first count dates of a monthly bill, beginning with start."""
    return [start + timedelta(days=30 * month) for month in range(count)]
