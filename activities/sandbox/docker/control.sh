# A sandbox's first process. It answers each line of its input with one line,
# which is empty if all went well. Commands cannot signal it, and it signals them
# with builtins alone, so it works even when they have used up every process id.
exec 9>&1 &>/dev/null
set -f

# Kills each process that has a command's tag; see run.sh.
kill_tagged() {
	local found=1 process limits status
	while ((found)); do
		found=0
		set +f
		for process in /proc/[0-9]*; do
			limits= status=
			read -rd '' limits <"$process/limits"
			[[ $limits =~ "Max file locks"\ +$1\  ]] || continue
			read -rd '' status <"$process/status"
			kill -KILL "${process#/proc/}" && [[ $status != *$'\nState:\tZ'* ]] && found=1
		done
		set -f
	done
}

lacking() {
	local program
	for program; do type -P "$program" >/dev/null || printf '%s ' "$program" >&9; done
}

while read -r verb first rest; do
	case $verb in
	lacking) lacking $first $rest ;;
	signal) kill "-$first" -1 ;;
	kill) kill_tagged "$first" ;;
	home) [ -d "$rest" ] || { mkdir -p "$rest" && chown "$first" "$rest"; } || printf 'cannot make %s' "$rest" >&9 ;;
	chown | chmod) "$verb" "$first" "$rest/." || printf '%s failed on %s' "$verb" "$rest" >&9 ;;
	esac
	echo >&9
done
