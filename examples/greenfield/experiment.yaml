# One program, grown from an empty folder over eight tickets. Each ticket gets a fresh conversation,
# and every earlier check runs again after it.
name: greenfield
question: Do notes help the agent keep earlier contracts as a program grows?
tasks: [tasks/kv]
attempts: 10
model: ollama/qwen3-coder # or any other short name
arms:
  control: {}
  notes: {notes: NOTES.md}
