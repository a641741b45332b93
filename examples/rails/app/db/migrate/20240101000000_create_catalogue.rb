class CreateCatalogue < ActiveRecord::Migration[6.1]
  def change
    create_table :books do |t|
      t.string :title, null: false
      t.string :author, null: false
      t.string :shelf_code, null: false
    end

    create_table :reviews do |t|
      t.references :book, null: false, foreign_key: true
      t.integer :stars, null: false
      t.text :body
    end
  end
end
