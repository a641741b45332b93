# A bench in the format of lemans. docs/lemans.md says how to run it.
version: 1

environment:
  resources: {cpus: 1, memory: 512MB}

agent:
  name: miniswen
  model: ollama/qwen3-coder
  timeout: 10m
  step_limit: 30
  exec_timeout: 60
  environment:
    network: {mode: none}

verifier:
  timeout: 2m
  preverify: for test in test/*_test.rb; do ruby -Ilib "$test" || exit 1; done
  restore: [test]
