# Rewrites the index and the commits, as if the paths in the arguments had always been as they are in .git/rewrite/files.
# Standard input has the lines for `git update-index --index-info` that drop paths first.
#
# Dates and messages are kept, so running it again changes nothing, and running it with the earlier files
# gives back the earlier hashes. A failure is ignored: the agent may have broken the repository, or an image may lack git.
[ -d .git ] && [ ! -L .git ] || exit 0
# Without GIT_DIR, git would pass over a broken repository and rewrite one above it.
export GIT_DIR=$PWD/.git LC_ALL=C
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.splitIndex=false -c core.logAllRefUpdates=false "$@"; }
work=$PWD/.git/rewrite
mkdir -p "$work" || exit 0
(
	set -eo pipefail
	cat >"$work/edits"
	for name; do
		file=$work/files/$name mode=100644
		if [ -L "$file" ]; then
			mode=120000 blob=$(readlink -n "$file" | git hash-object -w --stdin)
		else
			[ ! -x "$file" ] || mode=100755
			blob=$(git hash-object -w --path="$name" --stdin <"$file")
		fi
		printf '%s %s\t%s\0' "$mode" "$blob" "$name" >>"$work/edits"
	done

	# The index is edited as a copy, so that a kill leaves no lock on it.
	export GIT_INDEX_FILE=$work/index
	[ ! -f .git/index ] || cp -p .git/index "$GIT_INDEX_FILE"
	git update-index -z --index-info <"$work/edits"
	git update-index -q --unmerged --refresh || true
	mv "$GIT_INDEX_FILE" .git/index

	# renames is a sed script that turns each old hash into its new one. The limit bounds the time, should setup fetch a long history.
	: >"$work/renames"
	for commit in $(git rev-list --topo-order --reverse --max-count=200 --ignore-missing --branches --tags HEAD); do
		git read-tree "$commit"
		git update-index -z --index-info <"$work/edits"
		tree=$(git write-tree)
		new=$(git cat-file commit "$commit" | sed -e "1s/.*/tree $tree/" -f "$work/renames" | git hash-object -t commit -w --stdin)
		echo "s/$commit/$new/" >>"$work/renames"
	done

	for ref in $(git for-each-ref --format='%(refname)' refs/heads refs/tags) $(git symbolic-ref -q HEAD >/dev/null || echo HEAD); do
		old=$(git rev-parse "$ref")
		if [ "$(git cat-file -t "$old")" = tag ]; then
			new=$(git cat-file tag "$old" | sed -f "$work/renames" | git hash-object -t tag -w --stdin)
		else
			new=$(echo "$old" | sed -f "$work/renames")
		fi
		[ "$new" != "$old" ] || continue
		# The logs lead to the old commits, and the lock is from a kill.
		rm -f ".git/logs/$ref" .git/logs/HEAD .git/ORIG_HEAD ".git/$ref.lock" .git/HEAD.lock
		git update-ref --no-deref "$ref" "$new"
	done
)
rm -rf "$work"
exit 0
