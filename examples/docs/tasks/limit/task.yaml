workspace: workspace
relevant: ["traffic.md#Request limits"]
tickets:
  - prompt: In relay.conf, set that each client may send 60 requests a minute.
    solution: solution.patch
    checks: [{name: setting, run: grep -qx rate_limit=60 relay.conf}]
