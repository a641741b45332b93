ActiveRecord::Schema.define(version: 2024_01_01_000000) do

  create_table "books", force: :cascade do |t|
    t.string "title", null: false
    t.string "author", null: false
    t.string "shelf_code", null: false
  end

  create_table "reviews", force: :cascade do |t|
    t.integer "book_id", null: false
    t.integer "stars", null: false
    t.text "body"
    t.index ["book_id"], name: "index_reviews_on_book_id"
  end

  add_foreign_key "reviews", "books"
end
