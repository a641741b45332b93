# Writes each test's result to tmp/ctrf.json. Load it with: ruby -Itest -rctrf FILE
require "fileutils"
require "json"
require "minitest"

module Ctrf
  PATH = File.expand_path("../tmp/ctrf.json", __dir__)
  TESTS = []

  def run
    super.tap do |result|
      TESTS << { name: name, status: result.passed? ? "passed" : "failed", message: result.failure&.message&.scrub }
    end
  end

  Minitest::Test.prepend(self)
  Minitest.after_run do
    FileUtils.mkdir_p(File.dirname(PATH))
    File.write(PATH, JSON.generate(results: { tests: TESTS }))
  end
end
