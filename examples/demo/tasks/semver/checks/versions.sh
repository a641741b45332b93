set -ex
test "$(bash latest.sh 0.3.12 0.3.2)" = 0.3.12
test "$(bash latest.sh 10.0.0 9.99.1)" = 10.0.0
