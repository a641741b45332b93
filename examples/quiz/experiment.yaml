# Ticket 2 breaks the export that ticket 1 promised, while the agent's own, edited test stays green.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
name: quiz
question: Do notes carry a contract from one ticket to the next?
tasks: [tasks/quiz]
attempts: 3
model: {api: scripted, script: model.yaml, price: {input: 0, output: 0}}
arms:
  control: {}
  notes: {notes: NOTES.md}
