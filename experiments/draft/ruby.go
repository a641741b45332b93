package draft

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

var ruby = &language{
	name: "ruby", image: "ruby:3", manifests: []string{"Gemfile"}, manifestOptional: true,
	runnable: regexp.MustCompile(`(_test|_spec|(^|/)(test_|spec_)[^/]*)\.rb$`), helpers: []string{"test/test_helper.rb", "test/helper.rb"},
	install: installRuby, test: testRuby,
}

func installRuby(ctx context.Context, p project) (installation, error) {
	if !p.has("Gemfile") {
		return installation{requires: []string{"ruby"}}, nil
	}
	files, err := p.tree.contents(ctx, func(file string) bool {
		return path.Dir(file) == p.dir && (slices.Contains([]string{"Gemfile", "Gemfile.lock", ".ruby-version"}, path.Base(file)) || path.Ext(file) == ".gemspec") ||
			path.Base(file) == "version.rb" // gemspecs load it
	})
	const install = "{ bundle check || bundle install; }"
	return installation{
		requires: []string{"ruby", "bundle"},
		// A gemspec may load any of the project's code, which is not there yet. Then setup does the work.
		dependencies: []Install{{Run: in(p.dir, install) + " || true", Files: files}},
		setup:        []string{in(p.dir, install)},
	}, err
}

func isRubyHelper(test string) bool { return strings.HasSuffix(test, "_helper.rb") }
func isSpec(test string) bool       { return strings.HasSuffix(test, "_spec.rb") }
func isUnitTest(test string) bool   { return !isSpec(test) && !isRubyHelper(test) }

func testRuby(p project) (found testPlan) {
	bundled := ""
	if p.has("Gemfile") {
		bundled = "bundle exec "
	}
	specs, tests := lists.Filter(p.tests, isSpec), lists.Filter(p.tests, isUnitTest)
	usesRSpec := len(specs) > 0 || p.has(".rspec")
	switch {
	case usesRSpec:
		found.suite = bundled + "rspec"
	case p.has("bin/rails"):
		found.suite = "bin/rails test"
	case p.has("Rakefile"):
		found.suite = bundled + "rake test"
	}
	if len(tests) > 0 || !usesRSpec && found.suite != "" {
		found.runs = append(found.runs, minitestRun(p, bundled, tests, lists.Filter(p.others, isUnitTest)))
	}
	if len(specs) > 0 || usesRSpec && len(tests) == 0 {
		found.runs = append(found.runs, onFiles(found.suite+` --format progress --format json --out "$report"`, specs, lists.Filter(p.others, isSpec)))
	}
	return found
}

var mentionsMinitest = regexp.MustCompile(`(?i)minitest|active_?support|rails/test_help`)

// minitestRun runs the given tests, or all if none is given.
func minitestRun(p project, bundled string, tests, others []string) (run testRun) {
	const reporter, environment = "minitest.rb", `NIGHTLAB_REPORT="$report" `
	const reportingRuby = `ruby -r "$CHECKS/` + reporter + `" `
	load := `-Ilib -Itest -e 'require ARGV.shift until ARGV.empty?'`
	if len(tests) == 0 {
		load = `-Ilib -Itest -e 'Dir["./test/**/{*_test,test_*}.rb"].each { |file| require file }'`
	}
	switch {
	case p.has("bin/rails"): // Spring would run the tests in another process, without the reporter
		run = onFiles(environment+"DISABLE_SPRING=1 "+reportingRuby+"bin/rails test", lists.Map(tests, railsPath), lists.Map(others, railsPath))
	case mentionsMinitest.MatchString(p.testSource):
		run = onFiles(environment+bundled+reportingRuby+load, tests, others)
	default:
		return testRun{changed: withArgs(bundled+"ruby "+load, tests), whyNoReport: "its tests do not seem to use Minitest or RSpec"}
	}
	run.reporter = reporter
	return run
}

// railsPath drops the leading "./", since Rails 6 ignores such a path and runs every test.
func railsPath(test string) string {
	if strings.HasPrefix(test, "./-") { // it would read as an option
		return test
	}
	return path.Clean(test)
}
