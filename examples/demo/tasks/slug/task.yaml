# A task is a starting workspace and one or more tickets. Its name is its folder's.
workspace: workspace   # or your own repository: {git: PATH, rev: REV}
restore: [test.sh]     # put back before the checks run, whatever the agent did to it
tickets:
  - prompt: >
      slug.sh should print its argument as a URL slug: in lower case, with one dash
      for each run of other characters than letters and digits, and no dash at either end.
    solution: solutions/1.patch   # optional; proves that the checks can pass
    checks:                       # bash commands that the agent never sees; exit 0 passes
      - {name: own-tests, run: bash test.sh}
      - {name: slugs, run: bash "$CHECKS/slugs.sh"}
