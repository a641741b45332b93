require "hidden_helper"
require "duration"

LemansReport.base_credit = 0.75

class DurationChecks < HiddenTest
  def test_hours
    assert_equal 7200, Duration.parse("2h")
  end

  def test_sums
    assert_equal 5415, Duration.parse("1h30m15s")
  end

  def test_spaces
    allow_failure(points: 7) { assert_equal 5400, Duration.parse("1h 30m") }
  end

  def test_nonsense
    allow_failure(points: 5) { assert_raises(ArgumentError) { Duration.parse("soon") } }
  end
end
