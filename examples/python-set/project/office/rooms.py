def free_slots(bookings, opens, closes):
    """Return the (start, end) spans between opens and closes that no booking covers."""
    slots = []
    cursor = opens
    for start, end in bookings:
        if start > cursor:
            slots.append((cursor, start))
        cursor = end
    slots.append((cursor, closes))
    return slots
