workspace: workspace
relevant: ["operations.md#Shutdown"]
tickets:
  - prompt: Deploys cut people off. Give them half a minute, in relay.conf.
    solution: solution.patch
    checks: [{name: setting, run: grep -qx drain_seconds=30 relay.conf}]
