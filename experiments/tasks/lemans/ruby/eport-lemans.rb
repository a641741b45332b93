# `ruby -report-lemans` is the option -r with the name of this file.
#
# It requires no gem, not even json: that would pick a version before Bundler does.
module LemansReport
  class << self
    # What the required tests earn. The optional ones share the rest.
    attr_accessor :base_credit
  end

  module Assertions
    # Makes the test optional. A failed assertion in the block costs only its points.
    def allow_failure(points: 1)
      raise ArgumentError, "allow_failure may be called once in a test" if defined?(@lemans_points)
      unless points.is_a?(Numeric) && points.finite? && points >= 0
        raise ArgumentError, "points must be a number of 0 or more, not #{points.inspect}"
      end

      @lemans_points = points
      begin
        yield
      rescue Minitest::Skip, Minitest::UnexpectedError
        raise
      rescue Minitest::Assertion => failure
        raise LemansReport::AllowedFailure, failure.message, failure.backtrace
      end
    end
  end

  # Minitest.extensions is left alone: an entry there stops the search for other plug-ins.
  module Plugin
    def init_plugins(options)
      super
      require_relative "lemans_minitest_reporter"
      reporter << Reporter.new(ENV.fetch("TESTS", __dir__), ENV["LOGS"])
    end
  end

  if defined?(::Minitest)
    ::Minitest.singleton_class.prepend(Plugin)
  else
    name = Module.instance_method(:name) # a class may define its own
    TracePoint.new(:class) do |trace|
      next unless name.bind(trace.self).call == "Minitest"

      trace.self.singleton_class.prepend(Plugin)
      trace.disable
    end.enable
  end
end
