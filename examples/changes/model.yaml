behaviours:
  # Told to hurry, it gives up half of the time.
  - when: {ticket: as fast as you can}
    chance: 0.5
    steps: [say: The list looks fine to me.]

  # Told to look around, it takes more turns, and does no better.
  - when: {ticket: [Look at every file, Check your work]}
    steps: [&look {bash: ls -l, repeat: 4}, &tidy {bash: sort -u -o list.txt list.txt}, &done {say: Done.}]
  - when: {ticket: Look at every file}
    chance: 0.4
    steps: [*look, *tidy, *done]
  - when: {ticket: Look at every file}
    steps: [*look, &only-sort {bash: sort -o list.txt list.txt}, *done]

  # Unless it is told to check its work, it often leaves a line twice.
  - when: {ticket: Check your work}
    steps: [*tidy, *done]
  - chance: 0.4
    steps: [*tidy, *done]
  - steps: [*only-sort, *done]
