require "hidden_helper"
require "pantry"

class TakingChecks < HiddenTest
  def setup
    @pantry = Pantry.new
    @pantry.add(:rice, 3)
  end

  def test_takes
    @pantry.take(:rice, 2)
    assert_equal 1, @pantry.count(:rice)
  end

  def test_refuses_too_much
    assert_raises(ArgumentError) { @pantry.take(:rice, 4) }
    assert_equal 3, @pantry.count(:rice)
  end
end
