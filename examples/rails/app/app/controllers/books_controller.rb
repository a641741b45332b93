class BooksController < ApplicationController
  def index
    respond_to do |format|
      format.html
      format.json { render json: Book.order(:title, :id) }
    end
  end

  def show
    @book = Book.find(params[:id])
  end

  def create
    book = Book.new(book_params)
    if book.save
      render json: book, status: :created
    else
      render json: book.errors, status: :unprocessable_entity
    end
  end

  private

  def book_params
    params.require(:book).permit(:title, :author, :shelf_code)
  end
end
