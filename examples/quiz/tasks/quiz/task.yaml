workspace: workspace
test: for t in test/*_test.sh; do bash "$t" || exit; done
tickets:
  - prompt: Add `quiz.sh export`, which prints JSON with exactly two fields, title and questions.
    solution: solutions/1.patch
    checks:
      - {name: export-fields, run: bash "$CHECKS/export.sh"}
  - prompt: Add a setting for the number of winners, 3 by default, that `quiz.sh get winners` prints.
    solution: solutions/2.patch
    checks:
      - {name: winners, run: 'test "$(bash quiz.sh get winners)" = 3'}
