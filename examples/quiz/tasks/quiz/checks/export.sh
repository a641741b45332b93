set -x
test "$(bash quiz.sh export | tr -d ' \n')" = '{"title":"Capitals","questions":10}'
