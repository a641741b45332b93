class Review < ApplicationRecord
  belongs_to :book

  validates :stars, inclusion: 1..5
end
