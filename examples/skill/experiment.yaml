# One task, with and without a skill.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
name: skill
question: Does a skill help the model make slugs?
tasks: [../demo/tasks/slug]
attempts: 8
model: {api: scripted, script: model.yaml, price: {input: 1, output: 5}}
arms:
  control: {}
  skill:
    skills: [skills/url-slugs]
