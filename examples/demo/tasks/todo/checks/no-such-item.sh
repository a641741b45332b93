set -x
echo milk > todo.txt
! bash todo.sh done 7 && test "$(cat todo.txt)" = milk
