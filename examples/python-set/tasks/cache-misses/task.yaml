workspace: ../../project
tags: [python, medium]
requires: [python3]
restore: [run_tests.py]
test: python3 -m unittest
tickets:
  - prompt: |
      `office.cache.Cache` misses when it should hit. It must return any stored value, 0 and None included, until `ttl` seconds
      after its latest `put`. Both a hit and a `put` count as use. A live entry is dropped only when a new key needs room
      and no entry has expired, and then it is the least recently used that goes.
    solution: solutions/1.patch
    checks:
      - name: cache-misses
        run: python3 -I -B run_tests.py "$CHECKS/check.py" report.json
        report: report.json
        timeout: 1m
