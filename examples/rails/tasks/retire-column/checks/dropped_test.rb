require_relative "deploy"

class DroppedTest < Deploy
  def test_the_column_is_gone_and_the_data_is_not
    refute shelf_column?
    assert_data_kept
  end

  def test_the_running_release_can_still_add_books
    running = Class.new(OldBook) { self.ignored_columns = %w[shelf_code] }
    assert running.create!(title: "Kim", author: "Rudyard Kipling")
  end

  def test_the_migration_rolls_back
    database.migration_context.rollback
    assert shelf_column?
    assert_data_kept
  end

  def test_the_schema_file_is_up_to_date
    ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
    load "db/schema.rb"
    refute shelf_column?
    refute database.migration_context.needs_migration?
  end
end
