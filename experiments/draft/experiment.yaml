# Prove the tasks with: nightlab check experiment.yaml
# Add more with: nightlab init --from-commit REV THIS_FOLDER
name: history
question: Do the checks tell the real commits from no work?

tasks: [tasks/*]   # each folder holds a task.yaml
attempts: 1        # trials of each arm on each task; give a real model about 5

budget:
  ticket: {time: 30m, turns: 100}

# These two arms need no model. For a real experiment, give it a new name and replace them:
#   model: ollama/qwen3-coder   # or openrouter/VENDOR/NAME, which reads OPENROUTER_API_KEY
#   arms:
#     control: {}
#     test-first:
#       prompt: {append: Write a failing test before you change the code.}
arms:
  control: {agent: nop}
  commit: {agent: oracle}
