set -ex
todo="bash $PWD/todo.sh"
cd "$(mktemp -d)"
$todo add milk
test "$(cat todo.txt)" = milk
