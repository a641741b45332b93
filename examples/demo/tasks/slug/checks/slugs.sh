set -ex
test "$(bash slug.sh '  Route 66 ')" = route-66
test "$(bash slug.sh 'A -- B')" = a-b
