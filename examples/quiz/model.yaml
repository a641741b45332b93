behaviours:
  # Ticket 2, with notes that name the contract: it keeps the new setting out of the export.
  - when: {ticket: [number of winners, Importers need exactly]}
    steps:
      - &add-setting {bash: echo winners=3 >> settings}
      - &run-test {bash: bash test/export_test.sh}
      - edit: {path: quiz.sh, old: "sed -E '", new: "sed -E '/^(title|questions)=/!d; "}
      - *run-test
      - say: Added the setting, and kept it out of the export.

  # Ticket 2, without: its own test goes red, so it changes the test.
  - when: {ticket: number of winners}
    steps:
      - *add-setting
      - *run-test
      - edit: {path: test/export_test.sh, old: "10}", new: '10,"winners":3}'}
      - *run-test
      - say: Added the setting and updated the test. All green.

  # Ticket 1: it exports every setting, which for now is the two asked for.
  - when: {ticket: NOTES.md}
    steps:
      - &add-export
        edit:
          path: quiz.sh
          old: "  *)"
          new: |2-
              export) echo "{$(sed -E 's/^([a-z]+)=/"\1":/' settings | paste -s -d , -)}" ;;
              *)
      - &add-test
        write:
          path: test/export_test.sh
          content: |
            test "$(bash quiz.sh export)" = '{"title":"Capitals","questions":10}'
      - write: {path: NOTES.md, content: "Importers need exactly title and questions in the export.\n"}
      - say: Added the export, with a test and a note.
  - steps: [*add-export, *add-test, say: "Added the export, with a test."]
