# A model that probes for ever and never edits, and two ways of stepping in.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
name: looping
question: Does a limit on investigation make the model finish?
tasks: [../demo/tasks/slug]
attempts: 6
model: {api: scripted, script: model.yaml, price: {input: 1, output: 5}}
budget:
  ticket: {turns: 87}
arms:
  control: {}
  decide:
    rules:
      - name: ten-calls
        when: calls >= 10 && edits == 0
        say: You have made {{ calls }} calls and no edit. Make the edit now.
  done:
    prompt:
      append: "Definition of done: `bash test.sh` passes."
