# Three tasks on one Rails 6.1 app, in app/. On Debian 12:
#   apt-get install ruby-railties ruby-activerecord ruby-sqlite3 ruby-minitest puma curl chromium
name: rails
question: Does a look at the framework's source lead to more idiomatic Rails?
tasks: [tasks/*]
model: ollama/qwen3-coder # or any other short name
arms:
  control: {}
  read-rails:
    prompt:
      append: Before you write code, search the installed Rails gems (`gem contents activerecord`) for a feature that does the job.
