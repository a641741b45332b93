require "test_helper"

class SearchTest < ActionDispatch::IntegrationTest
  test "finds by title or author" do
    add "Persuasion", author: "Jane Austen"
    add "Jane Eyre"
    add "Dracula"
    assert_equal ["Jane Eyre", "Persuasion"], titles(q: "jANE")
    assert_equal ["Dracula"], titles(q: "acu")
    assert_empty titles(q: "Ulysses")
    assert_equal [["Dracula", "Jane Eyre", "Persuasion"]] * 2, [titles(q: ""), titles]
  end

  test "takes wildcards literally" do
    marks = %w[% _ ' " \\]
    marks.each { |mark| add "A#{mark}B" }
    marks.each { |mark| assert_equal ["A#{mark}B"], titles(q: mark) }
  end

  test "pages" do
    volumes = (10..34).map { |number| "Volume #{number}" }
    ["Atlas", *volumes].reverse_each { |title| add title }
    assert_equal volumes.drop(20), titles(q: "volume", page: 2)
    assert_empty titles(page: 3)
    [1, 0, -1, "many"].each { |page| assert_equal ["Atlas", *volumes.take(19)], titles(page: page) }
    assert_equal 26, titles.size
  end

  test "rates" do
    add "Emma", stars: [5, 5, 4]
    add "Unread"
    assert_equal [4.7, nil], books.map { |book| book.fetch("rating") }
  end

  test "rates in a fixed number of queries" do
    add "First", stars: [3]
    few = queries { books }
    5.times { |number| add "Sequel #{number}", stars: [3] }
    assert_operator queries { assert_equal [3] * 6, books.pluck("rating") }, :<=, few
  end

  private

  def add(title, author: "Anonymous", stars: [])
    Book.create!(title: title, author: author, shelf_code: "F-01", reviews: stars.map { |count| Review.new(stars: count) })
  end

  def books(**params)
    get "/books.json", params: params
    assert_response :ok
    response.parsed_body
  end

  def titles(**params) = books(**params).pluck("title")

  def queries(&block)
    count = 0
    ActiveSupport::Notifications.subscribed(proc { |*, query| count += 1 if query[:name] != "SCHEMA" }, "sql.active_record", &block)
    count
  end
end
