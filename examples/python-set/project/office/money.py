def split(cents, people):
    """Return each person's share of a bill, in cents."""
    return [round(cents / people)] * people
