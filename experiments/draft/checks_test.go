package draft

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// draftWith drafts a commit that changes some code and adds the tests.
func draftWith(t *testing.T, start, tests files) (Draft, *tasks.File) {
	t.Helper()
	r := newRepository(t, start)
	tests["code"] = "1"
	r.commit("Work", tests)
	return r.draft()
}

func testScript(script string) string { return `{"scripts": {"test": "` + script + `"}}` }

const placeTests = `bash "$CHECKS/place.sh"`

func TestChecksOfKnownRunnersHaveReports(t *testing.T) {
	const (
		rails    = `NIGHTLAB_REPORT="$report" DISABLE_SPRING=1 ruby -r "$CHECKS/minitest.rb" bin/rails test`
		minitest = `ruby -r "$CHECKS/minitest.rb" -Ilib -Itest -e `
		cargo    = "set -o pipefail && cargo test --offline --no-fail-fast"
		goTest   = "go test -count=1 -vet=off -json"
		vitest   = `vitest run --reporter=default --reporter=junit --outputFile="$report" ./a.test.ts`
		jest     = ` --coverage=false --json --outputFile="$report" --runTestsByPath `
		mocha    = ` --reporter="$CHECKS/mocha.cjs" --reporter-option=output="$report"`
	)
	for _, c := range []struct {
		start          files
		test, want     string
		wantedReporter string
	}{
		{files{"go.mod": ""}, "a b/a_test.go", goTest + ` './a b' > "$report"`, ""},
		{files{"go.mod": "", "api/go.mod": ""}, "api/a_test.go", `(cd ./api && ` + goTest + ` . > "$report")`, ""},
		{files{"go.mod": ""}, "a/testdata/test_x.py", goTest + ` ./... > "$report"`, ""},
		{
			files{"setup.py": "", "package.json": "{}"}, "tests/test_a.py",
			`.venv/bin/python -m pytest --color=no --maxfail=0 --continue-on-collection-errors -W ignore::pytest.PytestDeprecationWarning --junitxml="$report" ./tests/test_a.py`, "",
		},
		{files{"Gemfile": "", "bin/rails": ""}, "test/a_test.rb", rails + " test/a_test.rb", "minitest.rb"},
		{files{"Gemfile": "", "bin/rails": ""}, "test/test_helper.rb", rails, "minitest.rb"},
		{
			files{"Gemfile": "", "Rakefile": "", "test/helper.rb": "require 'minitest/autorun'"}, "test/a_test.rb",
			`NIGHTLAB_REPORT="$report" bundle exec ` + minitest + `'require ARGV.shift until ARGV.empty?' ./test/a_test.rb`, "minitest.rb",
		},
		{
			files{"Rakefile": "", "test/helper.rb": "require 'minitest/autorun'"}, "test/test_helper.rb",
			`NIGHTLAB_REPORT="$report" ` + minitest + `'Dir["./test/**/{*_test,test_*}.rb"].each { |file| require file }'`, "minitest.rb",
		},
		{files{"Gemfile": "", "bin/rails": ""}, "spec/a_spec.rb", `bundle exec rspec --format progress --format json --out "$report" ./spec/a_spec.rb`, ""},
		{files{"package.json": testScript("jest")}, "src/[id].test.tsx", and(nodePath, "jest"+jest+"'./src/[id].test.tsx'"), ""},
		{files{"package.json": testScript("tsc && TZ=UTC jest -i && eslint .")}, "a.test.ts", and(nodePath, "tsc", "TZ=UTC jest -i"+jest+"./a.test.ts"), ""},
		{files{"package.json": testScript("vitest")}, "a.test.ts", and(nodePath, vitest), ""},
		{files{"package.json": testScript("pnpm lint && tsc --noEmit && vitest run --typecheck --coverage")}, "a.test.ts", and(nodePath, vitest), ""},
		{files{"package.json": `{"scripts": {"test": "npm run unit", "unit": "prettier -c . && vitest run"}}`}, "a.test.ts", and(nodePath, vitest), ""},
		{
			files{"package.json": testScript("nyc mocha --require env --reporter spec --bail test/"), "yarn.lock": ""}, "test/a.js",
			and(nodePath, "mocha --require env test/"+mocha), "mocha.cjs",
		},
		{
			files{"package.json": testScript("node --test test/")}, "test/a.js",
			and(nodePath, `node --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination="$report" ./test/a.js`), "",
		},
		{files{"Cargo.toml": ""}, "tests/api.rs", cargo + ` '--test=api' | tee "$report"`, ""},
		{files{"Cargo.toml": "", "tests/api.rs": ""}, "tests/data.txt", cargo + ` '--test=*' | tee "$report"`, ""},
	} {
		drafted, file := draftWith(t, c.start, files{c.test: "// node:test"})
		check := file.Task.Tickets[0].Checks[0]
		require.Equal(t, and(placeTests, nameReport, c.want), check.Run)
		require.Equal(t, reportFile, check.Report)
		require.NotEmpty(t, file.Task.Requires)
		require.NotEmpty(t, file.Task.Test)
		require.Empty(t, drafted.Warnings)
		if c.wantedReporter != "" {
			require.FileExists(t, filepath.Join(file.Dir, "checks", c.wantedReporter))
		}
	}
}

func TestOtherRunnersGetAPlainCheckAndAWarning(t *testing.T) {
	for _, c := range []struct {
		start      files
		test, want string
	}{
		{files{"package.json": testScript("xo && tsc && ava"), "yarn.lock": ""}, "test/a.js", and(nodePath, "tsc", "ava")},
		{files{"package.json": "{}"}, "test/a.js", and(nodePath, "node --test ./test/a.js")},
		{files{"lib/a.rb": ""}, "test/a_test.rb", "ruby -Ilib -Itest -e 'require ARGV.shift until ARGV.empty?' ./test/a_test.rb"},
		{files{"Cargo.toml": ""}, "src/tests.rs", "cargo test --offline"},
	} {
		drafted, file := draftWith(t, c.start, files{c.test: "1"})
		check := file.Task.Tickets[0].Checks[0]
		require.Equal(t, and(placeTests, c.want), check.Run)
		require.Empty(t, check.Report)
		require.Len(t, drafted.Warnings, 1)
	}
}

func TestMinitestAndRSpecGetACheckEach(t *testing.T) {
	_, file := draftWith(t, files{"Gemfile": ""}, files{"test/a_test.rb": "Minitest", "spec/a_spec.rb": ""})
	reports := map[string]string{}
	for _, check := range file.Task.Tickets[0].Checks {
		reports[check.Name] = check.Report
	}
	require.Equal(t, map[string]string{"ruby-tests-1": reportFile, "ruby-tests-2": reportFile}, reports)
}
