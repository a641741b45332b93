require "test_helper"

class BooksTest < ActionDispatch::IntegrationTest
  test "a new book is listed and has a page" do
    post books_path, params: { book: { title: "Emma", author: "Jane Austen", shelf_code: "F-01" } }, as: :json
    assert_response :created

    get books_path(format: :json)
    assert_equal ["Emma"], response.parsed_body.pluck("title")

    get book_path(Book.last)
    assert_select "h1", "Emma"
  end

  test "a book needs a title" do
    post books_path, params: { book: { author: "Nobody", shelf_code: "F-01" } }, as: :json
    assert_response :unprocessable_entity
  end
end
