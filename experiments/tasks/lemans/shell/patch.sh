set -e
for patch in /lemans/*.patch; do
	[ ! -s "$patch" ] || git -c safe.directory="$PWD" apply --binary --whitespace=nowarn "$patch"
done

# Neither history nor file times may show what was patched.
rm -rf .git
find . -exec touch -h -r /lemans {} +
git -c init.defaultBranch=main init -q
git -c safe.directory="$PWD" add -A
git -c safe.directory="$PWD" -c user.name=lemans -c user.email=lemans@localhost -c commit.gpgsign=false -c gc.auto=0 \
	commit -q --allow-empty --no-verify -m "Initial commit"
