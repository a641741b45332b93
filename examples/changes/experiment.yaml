# Seven ideas in the trials of two arms. One helps, one harms, and one only costs money.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
name: changes
question: Which of these ideas are worth keeping?
tasks: [tasks/*]
attempts: 25
model: {api: scripted, script: model.yaml, price: {input: 3, output: 15}}
changes:
  check: {prompt: {append: Check your work against the ticket.}}
  hurry: {prompt: {append: Finish as fast as you can.}}
  survey: {prompt: {prepend: Look at every file first.}}
  expert: {prompt: {prepend: You are an expert.}}
  polite: {prompt: {append: Thank you!}}
  notes: {notes: NOTES.md}
  unstick: {rules: [loop-breaker]}
