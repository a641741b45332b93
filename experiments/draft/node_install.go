package draft

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

var (
	nodeLockFiles = []string{"pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json"}
	// installerFile matches what a package manager reads, besides package.json.
	installerFile   = regexp.MustCompile(`^(` + strings.Join(nodeLockFiles, "|") + `|pnpm-workspace\.yaml|\.npmrc|\.yarnrc(\.yml)?|patches/.*|\.yarn/(patches|plugins|releases)/.*)$`)
	pnpmLockVersion = regexp.MustCompile(`^lockfileVersion: \d`)
	pnpmForLock     = map[string]string{"lockfileVersion: 5": "7", "lockfileVersion: 6": "8"}
	managerVersion  = regexp.MustCompile(`^(pnpm|yarn)@((\d+)[\w.-]*)`)
)

// The fields of package.json that decide what is installed. Its scripts would need the project's code.
const installedFields = `{name,private,dependencies,devDependencies,optionalDependencies,peerDependencies,peerDependenciesMeta,` +
	`dependenciesMeta,overrides,resolutions,pnpm,workspaces}`

// pnpm would download the very version that package.json declares, and the agent has no network.
const anyPnpm = `printf '%s=false\n' manage-package-manager-versions package-manager-strict >> ~/.npmrc`

// Equal files with equal times take disk space once, however many sets of dependencies have them.
const nodeEqualTimes = `find . -path '*/node_modules/*' -type f -exec touch -t 202001010000 {} +`

func parsePackage(text string) gjson.Result { return gjson.Parse(strings.TrimPrefix(text, "\ufeff")) }

func installNode(ctx context.Context, p project) (installation, error) {
	root, locked := p.tree.nearest(nodeLockFiles, path.Join(p.dir, "package.json"))
	if !locked {
		root = p.dir
	}
	if locked && root == p.dir && p.mayUseOlder {
		var err error
		if p.tree, err = p.oldestAlike(ctx); err != nil {
			return installation{}, err
		}
	}
	files, err := p.tree.contents(ctx, func(file string) bool {
		name, inRoot := strings.CutPrefix(file, root+"/")
		return (inRoot || root == ".") && (installerFile.MatchString(name) || path.Base(name) == "package.json" && !fixtureFolder.MatchString(name))
	})
	if err != nil {
		return installation{}, err
	}
	own := parsePackage(files[path.Join(root, "package.json")])
	found := installation{requires: []string{"node", "npm"}}
	if !own.Get("dependencies").Exists() && !own.Get("devDependencies").Exists() && root == p.dir {
		return found, nil
	}
	manager, install := nodeManager(own.Get("packageManager").Str, func(name string) string { return files[path.Join(root, name)] })
	if !locked { // Today's versions could bring in a later release of the project itself.
		date, err := p.tree.git(ctx, "log", "-1", "--format=%cI", p.tree.hash, "--", path.Join(root, "package.json"))
		if err != nil {
			return installation{}, err
		}
		install = "npm install --cache /tmp/npm --no-package-lock --legacy-peer-deps --before " + strings.TrimSpace(date)
	}
	cutToDependencies(files, root, own.Get("workspaces").Exists() || p.tree.has(path.Join(root, "pnpm-workspace.yaml")))
	found.dependencies = []Install{{Run: in(root, and(install, nodeEqualTimes)), Files: files}}
	if manager != "" {
		found.dependencies = slices.Insert(found.dependencies, 0, Install{Run: and("npm install --global --force --cache /tmp/npm "+manager, anyPnpm)})
	}
	return found, nil
}

const maxManifestsRead = 100

// oldestAlike returns the oldest commit since which the project's dependencies have been alike. Tools are updated far more often than
// code changes, and would else be installed for almost every task. An older commit's packages cannot hold this one's code.
func (p project) oldestAlike(ctx context.Context) (tree, error) {
	file := path.Join(p.dir, "package.json")
	out, err := p.tree.git(ctx, "rev-list", "--first-parent", "--max-count="+strconv.Itoa(maxManifestsRead), p.tree.hash, "--", ":(literal)"+file)
	if err != nil || parsePackage(p.manifest).Get("workspaces").Exists() || p.has("pnpm-workspace.yaml") {
		return p.tree, err
	}
	oldest := p.tree.hash
	for hash := range strings.FieldsSeq(out) {
		manifest, err := p.tree.git(ctx, "cat-file", "blob", hash+":"+file)
		if err != nil || !maps.Equal(alike(manifest), alike(p.manifest)) { // the file may have been deleted there
			break
		}
		oldest = hash
	}
	older, err := p.tree.tree(ctx, oldest)
	if !slices.ContainsFunc(nodeLockFiles, func(name string) bool { return p.has(name) && older.has(path.Join(p.dir, name)) }) {
		return p.tree, err
	}
	return older, err
}

var majorVersion = regexp.MustCompile(`^[\^~]?\d+\.`)

// alike returns what must be equal for two packages to share an install: all but the minor versions of their tools.
func alike(manifest string) map[string]string {
	declared := parsePackage(manifest)
	kept := map[string]string{"": declared.Get(strings.Replace(installedFields, "devDependencies,", "", 1) + "|@ugly").Raw}
	for name, version := range declared.Get("devDependencies").Map() {
		if kept[name] = cmp.Or(majorVersion.FindString(version.Str), version.Str); strings.HasPrefix(name, "@types/") {
			kept[name] = ""
		}
	}
	kept[" manager"], _, _ = strings.Cut(declared.Get("packageManager").Str, ".")
	return kept
}

// nodeManager returns the package that provides a project's package manager, unless that is npm, and the command that installs
// the locked versions. Downloads go to /tmp, which is not kept.
func nodeManager(declared string, file func(name string) string) (manager, install string) {
	version, major := "", 0
	if match := managerVersion.FindStringSubmatch(declared); match != nil {
		version = match[2]
		major, _ = strconv.Atoi(match[3])
	}
	switch pnpmLock, yarnLock := file("pnpm-lock.yaml"), file("yarn.lock"); {
	case pnpmLock != "":
		// Early releases of the versions before 9 fail on today's Node.js.
		if major < 9 {
			version = cmp.Or(pnpmForLock[pnpmLockVersion.FindString(strings.Replace(pnpmLock, "'", "", 1))], "9")
		}
		return "pnpm@" + version, "CI=true pnpm install --frozen-lockfile --store-dir /tmp/pnpm --config.cache-dir=/tmp/pnpm-cache"
	case strings.Contains(yarnLock, "\n__metadata:"):
		if major < 3 {
			version = "3"
		}
		return "@yarnpkg/cli-dist@" + version, "YARN_NODE_LINKER=node-modules YARN_GLOBAL_FOLDER=/tmp/yarn YARN_ENABLE_GLOBAL_CACHE=true yarn install"
	case yarnLock != "":
		return "yarn@1", "yarn install --frozen-lockfile --ignore-engines --cache-folder /tmp/yarn"
	}
	return "", "npm ci --cache /tmp/npm || npm install --cache /tmp/npm --legacy-peer-deps"
}

// cutToDependencies removes what does not decide the install, such as the project's own version, so that more commits share it.
func cutToDependencies(files map[string]string, root string, hasWorkspaces bool) {
	for file, text := range files {
		switch name := path.Base(file); {
		case name == "package.json" && path.Dir(file) == root:
			files[file] = parsePackage(text).Get(installedFields + "|@pretty").Raw
		case name == "package.json" && hasWorkspaces: // the members refer to each other by version
			files[file] = parsePackage(text).Get("{version," + installedFields[1:] + "|@pretty").Raw
		case name == "package.json":
			delete(files, file)
		case name == "package-lock.json":
			text, _ = sjson.Delete(text, "version") // the paths are well formed
			files[file], _ = sjson.Delete(text, "packages..version")
		}
	}
}
