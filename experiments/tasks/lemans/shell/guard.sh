# What follows may not change the agent's work: on exit its history, and the
# files that git does not ignore, are put back.
workdir=$PWD
guard() { git -C "$workdir" --git-dir=/lemans/guard --work-tree="$workdir" -c core.autocrlf=false "$@"; }
# Status 1 is for what git cannot hold, such as a nested repository with no commit.
note_files() { guard add -A --ignore-errors 2>/dev/null || [ $? = 1 ]; }

put_back() {
	note_files && guard read-tree --reset -u "$tree" || exit
	[ ! -e /lemans/history ] || { rm -rf .git && cp -a /lemans/history .git; } || exit
}

git init -q --bare --template= /lemans/guard && mkdir /lemans/guard/info || exit
echo '* -text -filter -ident -working-tree-encoding' >/lemans/guard/info/attributes
[ ! -e .git ] || cp -a .git /lemans/history || exit
note_files && tree=$(guard write-tree) || exit
trap put_back EXIT

