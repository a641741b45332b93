set -ex
test "$(bash latest.sh 1.9.0 1.10.0)" = 1.10.0
test "$(bash latest.sh 2.0.0 1.10.0)" = 2.0.0
