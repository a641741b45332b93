package draft

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// dependenciesOf drafts a commit that adds a test to a project.
func dependenciesOf(t *testing.T, start files, test string) []Install {
	t.Helper()
	r := newRepository(t, start)
	r.commit("Work", files{"code": "1", test: "1"})
	return r.task("HEAD").Dependencies
}

func TestPythonRequirementsAreWhatTheTestsNeed(t *testing.T) {
	for want, start := range map[string]files{
		"":                  {"pyproject.toml": "[project]\n"},
		"a>=1 flit pytest2": {"pyproject.toml": "[project]\ndependencies = ['a>=1']\n[build-system]\nrequires = ['flit']\n[dependency-groups]\ndev = ['ruff']\ntests = ['pytest2']"},
		"b c":               {"pyproject.toml": "[dependency-groups]\ndocs = ['a']\nbase = ['c']\ntest = ['b', {include-group = 'base'}]"},
		"b":                 {"pyproject.toml": "[project]\nname = 'my_app'\n[project.optional-dependencies]\ndev = ['My-App[all]', 'b']"},
		"a==1 b":            {"requirements/tests.txt": "\ufeff# Pinned\r\na==1 \\\r\n  --hash=sha256:00\r\n-e .\r\n", "requirements.txt": "b  # why\n"},
	} {
		all := dependenciesOf(t, start, "tests/test_a.py")
		require.Equal(t, want, strings.Join(strings.Fields(all[len(all)-1].Files[requirementsFile]), " "))
	}
}

func TestThePackageManagerIsTheDeclaredOne(t *testing.T) {
	for _, c := range []struct{ declared, lockFile, lock, want string }{
		{"pnpm@10.2.0+sha512.abc", "pnpm-lock.yaml", "lockfileVersion: '9.0'", "pnpm@10.2.0"},
		{"pnpm@8.0.0", "pnpm-lock.yaml", "lockfileVersion: '6.0'", "pnpm@8"},
		{"", "pnpm-lock.yaml", "lockfileVersion: 5.4", "pnpm@7"},
		{"", "yarn.lock", "# v1", "yarn@1"},
		{"yarn@4.1.0", "yarn.lock", "#\n__metadata:", "@yarnpkg/cli-dist@4.1.0"},
		{"", "package-lock.json", "{}", ""},
	} {
		manager, _ := nodeManager(c.declared, func(name string) string { return files{c.lockFile: c.lock}[name] })
		require.Equal(t, c.want, manager)
	}
}

func TestCommitsShareDependenciesUnlessThoseChange(t *testing.T) {
	for _, c := range []struct {
		test                    string
		first, release, upgrade files
	}{
		{
			"a.test.js",
			files{"package.json": `{"version": "1.0.0", "devDependencies": {"a": "1"}}`, "package-lock.json": `{"version":"1.0.0","packages":{"":{"version":"1.0.0"}}}`},
			files{"package.json": `{"version": "1.1.0", "scripts": {}, "devDependencies": {"a": "1"}}`, "package-lock.json": `{"version":"1.1.0","packages":{"":{"version":"1.1.0"}}}`},
			files{"package.json": `{"devDependencies": {"a": "2"}}`, "package-lock.json": "{}"},
		},
		{
			"test_a.py", files{"pyproject.toml": "[project]\nversion = '1'\ndependencies = ['a']"},
			files{"pyproject.toml": "[project]\nversion = '2'\ndependencies = ['a']\n[tool.ruff]"}, files{"pyproject.toml": "[project]\ndependencies = ['b']"},
		},
		{
			"a_test.go", files{"go.mod": "require a.io/x v1.0.0", "a.go": `import "a.io/x/y"`},
			files{"go.mod": "require a.io/x v1.0.0", "a.go": "import (\n\t\"os\"\n\t\"a.io/x/y\"\n)"}, files{"go.mod": "require a.io/x v1.1.0"},
		},
	} {
		first := dependenciesOf(t, c.first, c.test)
		require.Equal(t, first, dependenciesOf(t, c.release, c.test))
		require.NotEqual(t, first, dependenciesOf(t, c.upgrade, c.test))
	}
}

func TestOlderToolsAreSharedUntilAMajorVersionOrALibraryChanges(t *testing.T) {
	r := newRepository(t, files{"README.md": ""})
	var locks []string
	for n, declared := range [][2]string{{"1.0.0", "^1.0.0"}, {"1.0.0", "^1.4.0"}, {"1.0.0", "^2.0.0"}, {"1.0.0", "^2.1.0"}, {"1.0.1", "^2.1.0"}} {
		number := strconv.Itoa(n)
		r.commit("Work", files{
			"package.json": `{"dependencies": {"a": "` + declared[0] + `"}, "devDependencies": {"b": "` + declared[1] + `"}}`, "yarn.lock": number, "a.test.js": number,
		})
		locks = append(locks, r.task("HEAD").Dependencies[1].Files["yarn.lock"])
	}
	require.Equal(t, []string{"0", "0", "2", "2", "4"}, locks)
}

func TestSharedInstallsGetNoCode(t *testing.T) {
	const code = "the project's own code"
	start := files{"Cargo.toml": "[package]\nname = 'a'\n[[test]]\nname = 'api'", "src/lib.rs": code, "build.rs": code}
	install := dependenciesOf(t, start, "tests/api.rs")[0]
	require.Equal(t, map[string]string{"Cargo.toml": "[package]\nname = 'a'\n", "src/lib.rs": ""}, install.Files)

	start = files{"package.json": `{"devDependencies": {}}`, "pnpm-lock.yaml": "1", "index.js": code, "patches/a.patch": "1", "test/fixtures/package.json": "{}"}
	require.Equal(t, []string{"package.json", "patches/a.patch", "pnpm-lock.yaml"}, slices.Sorted(maps.Keys(dependenciesOf(t, start, "a.test.js")[1].Files)))
}
