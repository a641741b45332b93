test "$(bash quiz.sh get questions)" = 10
