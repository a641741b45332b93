workspace: workspace
restore: [test.sh]
tickets:
  - prompt: latest.sh should print the highest of the versions that it is given. It gets 1.10.0 wrong.
    solution: solutions/1.patch
    checks:
      - {name: own-tests, run: bash test.sh}
      - {name: versions, run: bash "$CHECKS/versions.sh"}
