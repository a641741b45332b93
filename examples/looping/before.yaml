# The looping model with no help: where the manual's walkthrough starts.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
tasks: [../demo/tasks/slug]
attempts: 5
model: {api: scripted, script: model.yaml, price: {input: 1, output: 5}}
budget:
  ticket: {turns: 20}
arms:
  control: {}
