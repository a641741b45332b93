set -eux
site=http://127.0.0.1:3000

curl -fsS $site/books -H 'Content-Type: application/json' -d '{"book": {"title": "Kim", "author": "Rudyard Kipling"}}'
list=$(curl -fsS $site/books.json)
page=$(curl -fsS $site/books/1)

[[ $list == *Dracula*Kim*Middlemarch* && ${list,,} != *shelf* ]]
[[ $page == *Middlemarch*'Worth the winter.'* && ${page,,} != *shelf* ]]
