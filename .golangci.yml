version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports go cmd > worker > workflows > activities > analysis > experiments > internal.
      # A package name matches as a prefix, or exactly when it ends in $.
      rules:
        worker:
          files: ["${config-path}/worker/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/cmd, desc: imports never go back up}
        workflows:
          files: ["${config-path}/workflows/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/cmd, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/worker, desc: imports never go back up}
        activities:
          files: ["${config-path}/activities/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/cmd, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/worker, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/workflows, desc: imports never go back up}
        analysis:
          files: ["${config-path}/analysis/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/cmd, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/worker, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/workflows, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/activities, desc: imports never go back up}
        experiments:
          files: ["${config-path}/experiments/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/cmd, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/worker, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/workflows, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/activities, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/analysis, desc: imports never go back up}
        internal:
          files: ["${config-path}/internal/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/cmd, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/worker, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/workflows, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/activities, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/analysis, desc: imports never go back up}
            - {pkg: github.com/nightlab-dev/nightlab/experiments, desc: imports never go back up}
        sandbox:
          files: ["${config-path}/activities/sandbox/**"]
          list-mode: lax
          allow:
            - github.com/nightlab-dev/nightlab/activities/sandbox
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/activities, desc: this package must stand alone}
        gateway:
          files: ["${config-path}/activities/gateway/**"]
          list-mode: lax
          allow:
            - github.com/nightlab-dev/nightlab/activities/gateway
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/activities, desc: this package must stand alone}
        activity-parts:
          files: ["${config-path}/activities/*/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/activities$, desc: the entry points import their parts and not the reverse}
        tasks:
          files: ["${config-path}/experiments/tasks/**"]
          list-mode: lax
          allow:
            - github.com/nightlab-dev/nightlab/experiments/tasks
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/experiments, desc: this package must stand alone}
        rules:
          files: ["${config-path}/experiments/rules/**"]
          list-mode: lax
          allow:
            - github.com/nightlab-dev/nightlab/experiments/rules
            - github.com/nightlab-dev/nightlab/experiments/transcript
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/experiments, desc: this package must stand alone}
        transcript:
          files: ["${config-path}/experiments/transcript/**"]
          list-mode: lax
          allow:
            - github.com/nightlab-dev/nightlab/experiments/transcript
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/experiments, desc: this package must stand alone}
        vocabulary:
          files: ["${config-path}/experiments/*.go"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/experiments/notebook, desc: the notebook imports this package}
        statistics:
          files: ["${config-path}/analysis/*.go"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/analysis/results, desc: results are built on the statistics}
            - {pkg: github.com/nightlab-dev/nightlab/analysis/render, desc: statistics do no layout}
        render:
          files: ["${config-path}/analysis/render/*.go"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/analysis/results, desc: results are built on the renderers}
        results:
          files: ["${config-path}/analysis/results/**"]
          deny:
            - {pkg: github.com/nightlab-dev/nightlab/analysis/web, desc: the server is built on the results}
        temporal-server:
          files: ["$all", "!${config-path}/worker/embedded/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: only worker/embedded imports the server}
        no-io:
          files: ["${config-path}/workflows/**", "${config-path}/analysis/*.go", "!$test"]
          deny:
            - {pkg: os$, desc: workflows and statistics do no I/O}
            - {pkg: os/, desc: workflows and statistics do no I/O}
            - {pkg: net$, desc: workflows and statistics do no I/O}
            - {pkg: net/, desc: workflows and statistics do no I/O}
            - {pkg: io$, desc: workflows and statistics do no I/O}
            - {pkg: io/, desc: workflows and statistics do no I/O}
            - {pkg: database/, desc: workflows and statistics do no I/O}
            - {pkg: syscall, desc: workflows and statistics do no I/O}
            - {pkg: modernc.org/sqlite, desc: workflows and statistics do no I/O}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
