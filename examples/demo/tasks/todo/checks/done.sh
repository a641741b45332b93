set -ex
printf 'milk\neggs\ntea\n' > todo.txt
bash todo.sh done 2
test "$(cat todo.txt)" = $'milk\ntea'
