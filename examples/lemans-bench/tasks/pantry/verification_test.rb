require "taking"

class ShoppingChecks < HiddenTest
  def test_lists_what_ran_out
    pantry = Pantry.new
    %i[tea rice oats].each { |item| pantry.add(item, 1) }
    %i[tea oats].each { |item| pantry.take(item, 1) }
    pantry.count(:salt)
    assert_equal %i[oats tea], pantry.shopping_list
  end
end
