# No docs, retrieved docs, and the docs that each task names as relevant.
# The model is scripted: this shows what nightlab sees, and nothing about real models.
name: docs
question: Does the manual help, and would better search help more?
tasks: [tasks/*]
attempts: 4
model: {api: scripted, script: model.yaml, price: {input: 1, output: 5}}
arms:
  none: {}
  retrieved:
    docs: {path: docs, k: 2}
  oracle:
    extends: retrieved
    docs: {deliver: oracle}
