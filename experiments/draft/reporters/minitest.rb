# Makes Minitest write a CTRF report to the file that NIGHTLAB_REPORT names.
# It requires nothing up front, so that Bundler can still choose the versions.
module NightlabReport
  PATH = ENV.fetch("NIGHTLAB_REPORT")
  TESTS = []

  module Recording
    def record(result)
      super
      status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      message = result.failures.map { |failure| failure.message.dup.force_encoding("UTF-8").scrub }.join("\n")
      TESTS << { suite: result.klass, name: result.name, status: status, duration: result.time.to_f * 1000, message: message }
    end

    def report
      super
      require "json"
      File.write(PATH, JSON.generate(results: { tests: TESTS }))
    end
  end

  # This is no ordinary plugin, since Minitest 6 does not look for those.
  module Start
    def init_plugins(options)
      super
      reporter.extend(Recording)
    end
  end
end

module Minitest
  singleton_class.prepend(NightlabReport::Start)
end
