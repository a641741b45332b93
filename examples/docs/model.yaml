behaviours:
  # It uses a setting once it has been sent the setting's name.
  - when: {ticket: [each client may send, "`rate_limit`"]}
    steps: [bash: echo rate_limit=60 >> relay.conf, say: Done.]
  - when: {ticket: [Deploys cut people off, "`drain_seconds`"]}
    steps: [bash: echo drain_seconds=30 >> relay.conf, say: Done.]

  # Here it reads the name and overlooks the unit.
  - when: {ticket: [Rotate the log, "`rotate_kb`"]}
    steps: [bash: echo rotate_kb=10 >> relay.conf, say: Done.]

  # With no manual, it guesses.
  - steps: [read: relay.conf, bash: echo limit=on >> relay.conf, say: Done.]
