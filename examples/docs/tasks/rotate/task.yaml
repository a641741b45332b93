workspace: workspace
relevant: ["operations.md#Log rotation"]
tickets:
  - prompt: Rotate the log when it reaches 10 megabytes, in relay.conf.
    solution: solution.patch
    checks: [{name: setting, run: grep -qx rotate_kb=10240 relay.conf}]
