# Run it with: nightlab run experiment.yaml
# Running it again resumes it. Paths are relative to this file.
name: demo
question: Does asking for the tests to be run make the agent's work pass?

tasks: [tasks/*]   # each folder holds a task.yaml
attempts: 5        # trials of each arm on each task
concurrency: 4

# A scripted stand-in, which needs no key or server. For a real model, give the
# experiment a new name and replace the line below with one of these:
#   model: ollama/qwen3-coder       # or llama.cpp/NAME, lmstudio/NAME, vllm/NAME
#   model: openrouter/VENDOR/NAME   # reads OPENROUTER_API_KEY
#   model: {name: anthropic/NAME, price: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}}   # dollars per million tokens
model: {api: scripted, script: model.yaml, price: {input: 0, output: 0}}

budget:
  ticket: {time: 10m, turns: 40}
  experiment: {time: 8h}   # with a price, add cost: DOLLARS

arms:
  control: {}
  test-first:
    prompt:
      append: Run the tests before you finish, and mend what fails.
