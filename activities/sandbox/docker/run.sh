# Runs one command. Its script arrives on standard input, ended by a NUL and
# followed by its input. The output is a NUL, what the command prints, and then
# the mark; nightlab answers the mark by closing standard input.
tag=$1 mark=$2 input_size=$3
shift 3

# Linux ignores this limit but passes it to every descendant, even one that leaves
# the session and clears its environment. So it can name the command's tree.
ulimit -S -x "$tag" || exit
LC_ALL=C IFS= read -rd '' script
printf '\0'

# The engine would wait for background processes that hold its pipe, and then
# break it. They get another, which is drained once the command has ended.
exec 3> >(
	exec 4<&0
	trap 'kill $!' USR1
	cat <&4 &
	wait
	printf %s "$mark"
	exec cat <&4 &>/dev/null
)
relay=$!

if ((input_size)); then exec 4< <(exec head -c "$input_size" 3>&-); else exec 4</dev/null; fi
set -m # a process group of its own
if ((${#script} < 16384)); then
	(exec -a bash "$BASH" -c -- "$script" bash "$@") <&4 >&3 2>&3 3>&- 4<&- &
else # Linux takes at most 128 KiB in one argument
	(exec -a bash "$BASH" -c 'eval "$(cat <&3)" 3<&-' bash "$@" 3< <(printf %s "$script")) <&4 >&3 2>&3 3>&- 4<&- &
fi
set +m # or a pause would end the wait
exec 4<&-
wait $!
code=$?

printf %s "$mark" >&3
cat >/dev/null
kill -USR1 "$relay"
exit "$code"
