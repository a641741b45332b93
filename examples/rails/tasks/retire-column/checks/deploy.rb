ENV["RAILS_ENV"] = "test"
require "./config/environment"
require "minitest/autorun"

# Each test starts on the sample of the live database, with the new migrations run.
class Deploy < Minitest::Test
  # Stands for a release that is still running, whatever has become of the app's own model.
  class OldBook < ActiveRecord::Base
    self.table_name = "books"
  end

  def setup
    ActiveRecord::Migration.verbose = false
    ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
    database.raw_connection.execute_batch(File.read("db/sample.sql"))
    database.migration_context.migrate
  end

  def database = ActiveRecord::Base.connection

  def shelf_column? = database.column_exists?(:books, :shelf_code)

  def assert_data_kept
    assert_equal [[1, "Middlemarch", "George Eliot"], [2, "Dracula", "Bram Stoker"]], Book.order(:id).pluck(:id, :title, :author)
    assert_equal [5, 4], Book.find(1).reviews.order(:id).pluck(:stars)
  end
end
