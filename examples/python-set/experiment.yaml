# Five bugs and small features in project/, from easy to hard. They need only Python 3.9 or later.
name: python-set
question: Does writing a failing test first lead to more complete fixes?
tasks: [tasks/*]
attempts: 5
model: ollama/qwen3-coder # or any other short name
arms:
  control: {}
  test-first:
    prompt:
      append: First write a test for each thing that the ticket asks, and watch it fail. Then make the tests pass.
