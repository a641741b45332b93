workspace: ../../project
tags: [python, hard]
requires: [python3]
restore: [run_tests.py]
test: python3 -m unittest
tickets:
  - prompt: |
      Make `office.jobs.order` fit for real plans.

      - At each step take the alphabetically first job whose needs are done.
      - A job that is needed but is not a key needs nothing itself. A need may be listed twice.
      - A chain of 5,000 jobs must work.
      - If there is a cycle, raise `office.jobs.CycleError`, a ValueError. Its `cycle` attribute lists the jobs of one cycle and
        no others, starting from the alphabetically first of them. Each needs the next, and the last needs the first.
    solution: solutions/1.patch
    checks:
      - name: job-order
        run: python3 -I -B run_tests.py "$CHECKS/check.py" report.json
        report: report.json
        timeout: 1m
