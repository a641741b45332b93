# An atomic task: working code earns 0.10, and the Rails feature made for the job earns the rest.
workspace: ../../app
tags: [rails, atomic]
requires: [ruby]
restore: [test/test_helper.rb, test/ctrf.rb]
test: bin/rails test
base: 0.10
tickets:
  - prompt: |
      Readers want to share a book by a link that runs out. Add `Book#share_token`, which returns a string, and
      `Book.from_share_token(token)`, which returns that book for 24 hours from when the token was made.
      It returns nil after that, for a token that was altered or made up, and for a book that has been deleted.
      Store nothing and leave the schema as it is. Prefer what Rails already offers to code of your own.
    solution: solutions/1.patch
    checks:
      - {name: behaviour, run: ruby -Itest -rctrf "$CHECKS/behaviour_test.rb", report: tmp/ctrf.json}
      - {name: rails-api, run: ruby -Itest -rctrf "$CHECKS/api_test.rb", report: tmp/ctrf.json, weight: 1}
