workspace: ../../project
tags: [python, easy]
requires: [python3]
restore: [run_tests.py]
test: python3 -m unittest
tickets:
  - prompt: |
      `office.money.split(1000, 3)` loses a cent. The shares must add up to the bill exactly, however large, and differ by
      at most a cent, with the extra cents going to the first people. A refund, which is a negative bill, mirrors the bill
      that it undoes. Fewer than one person raises ValueError.
    solution: solutions/1.patch
    checks:
      - name: split-bill
        run: python3 -I -B run_tests.py "$CHECKS/check.py" report.json
        report: report.json
        timeout: 1m
