workspace: ../../project
tags: [python, easy]
requires: [python3]
restore: [run_tests.py]
test: python3 -m unittest
tickets:
  - prompt: |
      Monthly bills drift, because `office.billing.due_dates` takes a month to be 30 days. A bill is due each month on the
      day that it started on, or on the month's last day if the month is too short for that.
    solution: solutions/1.patch
    checks:
      - name: month-ends
        run: python3 -I -B run_tests.py "$CHECKS/check.py" report.json
        report: report.json
        timeout: 1m
