# Writes the hidden tests' results to $LOGS/checks.json. Loaded once Minitest runs.
require "json"

module LemansReport
  # A skip, as far as Minitest knows, so it ends the test and not the run.
  class AllowedFailure < Minitest::Skip; end

  # Points travel in the result, since a test may run in another process.
  module Points
    def from(test)
      super.tap { |result| result.instance_variable_set(:@lemans_points, test.instance_variable_get(:@lemans_points)) }
    end
  end
  Minitest::Result.singleton_class.prepend(Points)

  # Finds out whether the code under test has made failure impossible.
  module Canary
    MUST_FAIL = {
      assert: [false], refute: [true], flunk: [], assert_equal: [1, 2], refute_equal: [1, 1],
      assert_nil: [1], refute_nil: [nil], assert_empty: [[1]], assert_includes: [[], 1], refute_includes: [[1], 1],
      assert_match: [/a/, "b"], assert_operator: [1, :>, 2], assert_predicate: [1, :zero?],
      assert_in_delta: [1, 2], assert_raises: [StandardError]
    }.freeze

    class Probe < Minitest::Test
      def failing
        flunk
      end

      def raising
        raise "probe"
      end
    end
    Minitest::Runnable.runnables.delete(Probe)

    def self.check(suites)
      broken = %w[failing raising].any? { |name| Probe.new(name).run.passed? } ? ["Minitest::Test#run"] : []
      suites.each do |suite|
        MUST_FAIL.each { |name, arguments| broken << "#{suite}##{name}" unless fails?(suite, name, arguments) }
      end
      abort "Minitest was patched so that tests cannot fail: #{broken.first}" if broken.any?
    end

    def self.fails?(suite, name, arguments)
      suite.new("probe").send(name, *arguments) {}
      false
    rescue Minitest::Assertion, StandardError
      true
    end
  end

  class Reporter < Minitest::AbstractReporter
    ALLOWED = "fail (allowed)".freeze
    HARMLESS = ["pass", ALLOWED].freeze

    def initialize(tests, logs)
      super()
      @tests = File.join(File.realpath(tests), "")
      @logs = logs
      @checks, @allowed, @points = {}, {}, {}
    end

    def start
      Canary.check(hidden_suites)
    end

    def record(result)
      return unless hidden?(result.source_location)

      name = "#{result.klass}##{result.name}"
      points = result.instance_variable_get(:@lemans_points)
      @checks[name] = status(result.failures)
      @points[name] = points if points
      @allowed[name] = text(result.failure.message) if @checks[name] == ALLOWED
    end

    def report
      Canary.check(hidden_suites) # the application may have been loaded late
      skipped = @checks.select { |_, status| status == "skip" }.keys
      warn "A hidden test may not be skipped: #{skipped.join(", ")}" if skipped.any?
      save if @logs && @checks.any?
    end

    def passed?
      failures(@checks).empty?
    end

    private

    def hidden?(location)
      file = location&.first
      !file.nil? && File.exist?(file) && File.realpath(file).start_with?(@tests)
    end

    def hidden_suites
      Minitest::Runnable.runnables.select do |suite|
        suite.public_instance_methods.grep(/\Atest_/).any? { |name| hidden?(suite.instance_method(name).source_location) }
      end
    end

    def status(failures)
      case failures.grep_v(AllowedFailure).first
      when nil then failures.empty? ? "pass" : ALLOWED
      when Minitest::Skip then "skip"
      when Minitest::UnexpectedError then "error"
      else "fail"
      end
    end

    def failures(checks)
      checks.reject { |_, status| HARMLESS.include?(status) }.keys.sort
    end

    def text(message)
      message.dup.force_encoding(Encoding::UTF_8).scrub
    end

    # Several processes may add to the file, at the same time too.
    def save
      File.open(File.join(@logs, "checks.json"), File::RDWR | File::CREAT, encoding: Encoding::UTF_8) do |file|
        file.flock(File::LOCK_EX)
        earlier = file.read
        merged = JSON.pretty_generate(merge(earlier.empty? ? {} : JSON.parse(earlier)))
        file.rewind
        file.truncate(file.write(merged, "\n"))
      end
    end

    def merge(earlier)
      checks = over(earlier["checks"], @checks)
      merged = earlier.merge(
        "checks" => checks, "failures" => failures(checks), "allowed_failures" => over(earlier["allowed_failures"], @allowed)
      )
      grading = {
        "base_credit" => LemansReport.base_credit || earlier.dig("grading", "base_credit"),
        "points" => over(earlier.dig("grading", "points"), @points)
      }.compact
      grading == {"points" => {}} ? merged : merged.merge("grading" => grading)
    end

    # A test that ran again replaces all that was known of it.
    def over(earlier, own)
      earlier.to_h.reject { |name, _| @checks.key?(name) }.merge(own).sort.to_h
    end
  end
end
