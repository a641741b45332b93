workspace: workspace
tickets:
  - prompt: Tidy the list of metals in list.txt, so that it is in order and has nothing twice.
    solution: solution.patch
    checks:
      - {name: tidy, run: 'test "$(paste -s -d , list.txt)" = gold,iron,tin,zinc'}
