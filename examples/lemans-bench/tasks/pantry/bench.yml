# Merged over the bench's own file.
agent:
  step_limit: 20
