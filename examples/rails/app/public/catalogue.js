fetch("/books.json").then(reply => reply.json()).then(books => {
  for (const book of books) {
    const item = document.createElement("li")
    const link = item.appendChild(document.createElement("a"))
    link.href = `/books/${book.id}`
    link.textContent = `${book.title} by ${book.author}, shelf ${book.shelf_code}`
    document.getElementById("books").append(item)
  }
})
