require "test_helper"

class ShareTokenTest < ActiveSupport::TestCase
  setup do
    @other, @book = %w[Emma Persuasion].map { |title| Book.create!(title: title, author: "Jane Austen", shelf_code: "F-01") }
    @token = @book.share_token
  end

  test "a token finds its own book" do
    assert_kind_of String, @token
    assert_equal [@other, @book], [@other.share_token, @token].map { |token| Book.from_share_token(token) }
  end

  test "a token lasts 24 hours" do
    travel 24.hours - 1.minute
    assert_equal @book, Book.from_share_token(@token)
    travel 2.minutes
    assert_nil Book.from_share_token(@token)
  end

  test "other strings find nothing" do
    ["", "nonsense", @book.id.to_s, @token.reverse, "1#{@token}", @token[0...-4]].each do |token|
      assert_nil Book.from_share_token(token), token
    end
  end

  test "a deleted book is not found" do
    @book.destroy!
    assert_nil Book.from_share_token(@token)
  end

  test "nothing is stored" do
    assert_no_changes -> { Book.connection.select_value("SELECT total_changes()") } do
      @other.share_token
    end
    assert_equal %w[author id shelf_code title], Book.column_names.sort
  end
end
