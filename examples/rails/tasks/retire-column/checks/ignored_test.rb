require_relative "deploy"

class IgnoredTest < Deploy
  def test_the_new_release_does_not_know_the_column
    refute_includes Book.column_names, "shelf_code"
    assert_data_kept
  end

  def test_both_releases_share_the_database
    assert shelf_column?, "the previous release still needs the column"
    OldBook.create!(title: "Emma", author: "Jane Austen", shelf_code: "F-01")
    Book.create!(title: "Kim", author: "Rudyard Kipling")
    assert_equal %w[F-12 H-03 F-01], OldBook.order(:id).limit(3).pluck(:shelf_code)
  end
end
