require "test_helper"

# Watches what Active Record returns, so naming the API in a comment, or calling it and
# dropping the result, earns nothing.
class SignedIdTest < ActiveSupport::TestCase
  test "signed ids make the token and find the book" do
    book = Book.create!(title: "Emma", author: "Jane Austen", shelf_code: "F-01")
    owners = [ActiveRecord::SignedId, ActiveRecord::SignedId::ClassMethods]
    returned = []
    trace = TracePoint.new(:return) { |call| returned << call.return_value if owners.include?(call.defined_class) }

    token = trace.enable { book.share_token }
    assert_includes returned.grep(String), token, "the token is not a signed id"

    found = trace.enable { Book.from_share_token(token) }
    assert returned.grep(Book).any? { |record| record.equal?(found) }, "the book was not found by its signed id"
  end
end
