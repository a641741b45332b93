# Which sections of an instruction file earn their place? One helps, one harms, and one only costs money.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
name: ablate
question: Which sections of guide.md are worth keeping?
tasks: [../changes/tasks/*]
attempts: 25
model: {api: scripted, script: model.yaml, price: {input: 3, output: 15}}
ablate: guide.md
