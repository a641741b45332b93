# Runs the check named by $1 on an empty store. It sees only output and exit codes.
KV_DIR=$(mktemp -d)
export KV_DIR KV_NOW=1000

# expect CODE OUTPUT ARGUMENT...
expect() {
	local want="$2exit $1" got
	shift 2
	got=$(./kv "$@"; echo "exit $?")
	[[ $got == "$want" ]] && return
	printf 'kv %s\nwanted: %q\n   got: %q\n' "$*" "$want" "$got"
	exit 1
}
quiet() { expect 0 '' "$@"; }
prints() { expect 0 "$1"$'\n' "${@:2}"; }
fails() { expect "$1" '' "${@:2}"; }

set_get() {
	local text=$'-n  "two" $lines\\\n\tof text\n'
	quiet set a first
	quiet set a "$text"
	prints "$text" get a
	quiet set empty ''
	prints '' get empty
	KV_DIR=$(mktemp -d) fails 1 get a
	fails 2 set ../a 1
	fails 2 set a
	fails 2 frobnicate
}

del_list() {
	quiet list
	for key in ba a_b a-b; do quiet set $key 1; done
	prints $'a-b\na_b' list a
	quiet del a_b
	fails 1 del a_b
	prints $'a-b\nba' list
}

incr() {
	prints 1 incr n
	prints -9 incr n -010
	fails 2 incr n 1.5
	prints -9 get n
	quiet set word ten
	fails 1 incr word
}

expire() {
	fails 1 expire a 10
	for key in a b; do
		quiet set $key 5
		quiet expire $key 10
	done
	fails 2 expire a soon
	quiet set b 7
	KV_NOW=1009 prints 6 incr a
	KV_NOW=1010
	prints b list
	fails 1 get a
	prints 1 incr a
	prints 1 get a
}

rename() {
	quiet set a 1
	quiet set b 2
	fails 1 rename a b
	fails 2 rename a B
	quiet expire a 10
	quiet rename a c
	fails 1 rename a d
	prints 1 get c
	KV_NOW=1010
	quiet rename b c
	prints 2 get c
}

undo() {
	quiet set a 1
	quiet expire a 10
	quiet set a 2
	fails 1 del b
	quiet undo
	prints 1 get a
	quiet undo
	KV_NOW=1010
	prints 1 get a
	quiet undo
	fails 1 get a
	fails 1 undo
}

batch() {
	quiet batch <<<$'set a two  words\n\nincr n 5\nrename n m'
	prints 'two  words' get a
	fails 1 batch <<<$'incr m\ndel missing'
	fails 2 batch <<<$'incr m\nget a'
	prints 5 get m
	quiet undo
	quiet list
}

concurrent() {
	local winners
	quiet set owner nobody
	winners=$(for worker in {1..12}; do
		{ ./kv incr n >/dev/null; ./kv swap owner nobody "$worker" && echo "$worker"; } &
	done)
	prints 12 get n
	prints "$winners" get owner
	fails 1 swap missing '' x
}

"$1"
