require "json"

# Writes each test's result to tmp/ctrf.json, so that one boot of Rails serves every check.
module Ctrf
  TESTS = []

  def run
    super.tap { |result| TESTS << { name: name, status: result.passed? ? "passed" : "failed" } }
  end

  Minitest.after_run { Rails.root.join("tmp/ctrf.json").write(JSON.generate(results: { tests: TESTS })) }
end
