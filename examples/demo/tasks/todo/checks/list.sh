set -ex
printf 'milk\nrye bread\n' > todo.txt
test "$(bash todo.sh list)" = $'1. milk\n2. rye bread'
