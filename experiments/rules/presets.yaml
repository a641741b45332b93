# Ends an investigation that has gone on for ten calls.
- name: investigate-then-edit
  when: calls >= 10 && edits == 0
  say: >-
    You have made {{ calls }} calls and changed nothing. You know enough to begin.
    Make the most likely edit now, then test it.

# Speaks up when calls repeat with no edit between, whether one call or several in turn.
- name: loop-breaker
  when: idle_streak >= 3
  every: 5
  say: >-
    Your last {{ idle_streak }} calls repeated earlier ones, and no file changed in between.
    Use the output that you already have: make an edit, or try something different.

# Sends back an agent that finishes without an edit.
- name: must-leave-a-change
  when: finishing && edits == 0
  say: >-
    No file has changed, so the ticket is not done. Describing a change does not make it.
    Edit the files, and then finish.

# Sends back an agent that ran no tests after its last edit. Put your own test command in the pattern.
- name: verify-before-finishing
  when: |-
    finishing && edits > 0 && !ran_since_edit(
      `\b(pytest|unittest|tox|rspec|jest|vitest|phpunit|ctest|bats)\b|\b(go|cargo|npm|pnpm|yarn|bun|deno|make|just|rake|rails|mix|mvnw?|gradlew?|dotnet|swift) (run |-\S+ )*(test|spec|check)|(\b(sh|bash|ruby|python3?|node) (-\S+ )*|(^|[;&|]\s*)(\./|bin/))\S*(test|spec)`)
  say: >-
    You have not run the tests since your last edit. Run them, mend what fails, and then finish.

# Warns once when four fifths of the ticket's turns or time are gone.
- name: budget-reminder
  when: turn >= 4 * turns_left || elapsed >= 4 * time_left
  say: >-
    Your budget is nearly used up. Turns left: {{ turns_left }}. Seconds left: {{ int(time_left) }}.
    Leave the work in a state that runs, with the most important part done first.

# Has the agent check its work against the ticket, the first time that it finishes.
- name: definition-of-done
  when: finishing
  say: >-
    Before you finish, read the ticket again. It is done when everything that it asks for works,
    what worked before still works, and the tests pass. Mend whatever falls short, and then finish.
