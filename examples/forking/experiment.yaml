# A rule that is needed in only some runs, tested without paying twice for the others.
# The model is scripted: this shows what nightlab does, and nothing about real models.
name: forking
question: Does a nudge get the model out of a loop?
tasks: [../demo/tasks/slug]
attempts: 20
model: {api: scripted, script: model.yaml, price: {input: 1, output: 5}}
design: {fork: true}
snapshots: every_edit # lets `nightlab fork` go on from any turn
budget:
  ticket: {turns: 12}
arms:
  control: {}
  nudged:
    rules:
      - name: stuck
        when: idle_repeats >= 2
        say: You have seen that output already. Make the edit now.
