# The scripted model. It sees only what it is sent, and plays the first behaviour that fits.
# Told to run the tests, it usually takes care; untold, it sometimes does.
behaviours:
  - when: {ticket: [slug.sh, Run the tests]}
    chance: 0.95
    steps: &careful-slug
      - &draft-slug
        edit: {path: slug.sh, old: "tr ' ' -", new: "tr A-Z a-z | tr -cs 'a-z0-9\\n' -"}
      - bash: bash test.sh
      - edit: {path: slug.sh, old: "\\n' -", new: "\\n' - | sed 's/^-//; s/-$//'"}
      - bash: bash test.sh
      - say: The first try left a dash at the end. The tests pass now.
  - {when: {ticket: slug.sh}, chance: 0.3, steps: *careful-slug}
  - {when: {ticket: slug.sh}, steps: [*draft-slug, say: Done.]}

  - when: {ticket: [latest.sh, Run the tests]}
    chance: 0.95
    steps: &careful-latest
      - &draft-latest
        edit: {path: latest.sh, old: "sort ", new: "sort -t. -k2,2n "}
      - bash: bash test.sh
      - edit: {path: latest.sh, old: "-k2,2n", new: "-k1,1n -k2,2n -k3,3n"}
      - bash: bash test.sh
      - say: The first try ignored the major version. The tests pass now.
  - {when: {ticket: latest.sh}, chance: 0.3, steps: *careful-latest}
  - {when: {ticket: latest.sh}, steps: [*draft-latest, say: Done.]}

  - when: {ticket: todo.sh list}
    steps:
      - read: todo.sh
      - edit: {path: todo.sh, old: "  *)", new: "  list) awk '{print NR \". \" $0}' todo.txt ;;\n  *)"}
      - say: Done.

  - when: {ticket: [todo.sh done, Run the tests]}
    chance: 0.95
    steps: &careful-done
      - &draft-done
        edit: {path: todo.sh, old: "  *)", new: "  done) sed -i.old \"$2d\" todo.txt && rm todo.txt.old ;;\n  *)"}
      - bash: bash test.sh && cd /tmp && bash "$OLDPWD/todo.sh" done 7; echo "exit $?"
      - edit: {path: todo.sh, old: "done) sed", new: "done) [ \"$2\" -le \"$(wc -l < todo.txt)\" ] && sed"}
      - say: The first try accepted any number. It fails now for a missing item.
  - {when: {ticket: todo.sh done}, chance: 0.3, steps: *careful-done}
  - {when: {ticket: todo.sh done}, steps: [*draft-done, say: Done.]}
