# Each ticket is a fresh conversation on the files that the last one left.
workspace: workspace
base: 0.6   # what the required checks earn; the optional ones share the rest
tickets:
  - prompt: Add `todo.sh list`, which prints the items of todo.txt, numbered like "1. milk".
    solution: solutions/1.patch
    checks:
      - {name: list, run: bash "$CHECKS/list.sh"}   # required, here and after every later ticket
  - prompt: Add `todo.sh done N`, which removes item N. If there is no such item, it should fail.
    solution: solutions/2.patch
    checks:
      - {name: done, run: bash "$CHECKS/done.sh"}
      - {name: no-such-item, run: bash "$CHECKS/no-such-item.sh", weight: 1}   # optional
