workspace: ../../project
tags: [python, easy]
requires: [python3]
test: python3 -m unittest
tickets:
  - prompt: |
      Monthly bills drift, because `office.billing.due_dates` takes a month to be 30 days. A bill is due each month on the
      day that it started on, or on the month's last day if the month is too short for that.
    solution: solutions/1.patch
    checks:
      - {name: month-ends, run: PYTHONPATH=. python3 -B "$CHECKS/check.py", timeout: 1m}
