set -ex
test "$(bash slug.sh 'Hello World')" = hello-world
test "$(bash slug.sh 'Ready, steady, go!')" = ready-steady-go
