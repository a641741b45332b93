behaviours:
  # Once nudged, it does the work.
  - when: {message: Make the edit now}
    steps:
      - edit: {path: slug.sh, old: "tr ' ' -", new: "tr A-Z a-z | sed -E 's/[^a-z0-9]+/-/g; s/^-//; s/-$//'"}
      - bash: bash test.sh
      - say: The tests pass.

  # In some runs it never gets past running the tests.
  - chance: 0.4
    steps:
      - read: slug.sh
      - read: test.sh
      - {bash: bash test.sh, repeat: forever}

  # In the others it needs no help, so the rule never fires.
  - steps:
      - read: slug.sh
      - read: test.sh
      - bash: bash test.sh
      - edit: {path: slug.sh, old: "tr ' ' -", new: "tr A-Z a-z | sed -E 's/[^a-z0-9]+/-/g; s/^-//; s/-$//'"}
      - bash: bash test.sh
      - say: The tests pass.
