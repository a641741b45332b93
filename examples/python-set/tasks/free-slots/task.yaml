workspace: ../../project
tags: [python, medium]
requires: [python3]
restore: [run_tests.py]
test: python3 -m unittest
tickets:
  - prompt: |
      `office.rooms.free_slots` offers times that are taken. Bookings come in any order, and may overlap, touch, or lie
      partly or wholly outside opening hours. One that ends when it starts takes no time. Return the longest free spans
      as a list of (start, end) tuples, earliest first, none of them empty. Do not change the caller's list.
    solution: solutions/1.patch
    checks:
      - name: free-slots
        run: python3 -I -B run_tests.py "$CHECKS/check.py" report.json
        report: report.json
        timeout: 1m
