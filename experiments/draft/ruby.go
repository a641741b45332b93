package draft

import (
	"path"
	"regexp"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

var ruby = &language{
	name: "ruby", manifests: []string{"Gemfile"}, manifestOptional: true,
	runnable: regexp.MustCompile(`(_test|_spec|(^|/)test_[^/]*)\.rb$`), helpers: []string{"test/test_helper.rb", "test/helper.rb"},
	commands: rubyCommands,
}

func rubyCommands(p project) commands {
	found, bundled := commands{requires: []string{"ruby"}}, ""
	if p.has("Gemfile") {
		found, bundled = commands{requires: []string{"ruby", "bundle"}, setup: []string{"bundle install"}}, "bundle exec "
	}
	var specs, tests []string
	for _, test := range p.tests {
		if strings.HasSuffix(test, "_spec.rb") {
			specs = append(specs, test)
		} else if path.Base(test) != "test_helper.rb" {
			tests = append(tests, test)
		}
	}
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
		found.checks = append(found.checks, minitestRun(p, bundled, tests))
	}
	if len(specs) > 0 || usesRSpec && len(tests) == 0 {
		found.checks = append(found.checks, testRun{command: withArgs(found.suite+` --format progress --format json --out "$report"`, specs)})
	}
	return found
}

var mentionsMinitest = regexp.MustCompile(`(?i)minitest|active_?support|rails/test_help`)

// minitestRun runs the given tests, or all if none is given.
func minitestRun(p project, bundled string, tests []string) testRun {
	const reporter, environment = "minitest.rb", `NIGHTLAB_REPORT="$report" `
	const reportingRuby = `ruby -r "$CHECKS/` + reporter + `" `
	if p.has("bin/rails") { // Spring would run the tests in another process, without the reporter
		return testRun{command: withArgs(environment+"DISABLE_SPRING=1 "+reportingRuby+"bin/rails test", lists.Map(tests, railsPath)), reporter: reporter}
	}
	load := withArgs(`-Ilib -Itest -e 'require ARGV.shift until ARGV.empty?'`, tests)
	if len(tests) == 0 {
		load = `-Ilib -Itest -e 'Dir["./test/**/{*_test,test_*}.rb"].each { |file| require file }'`
	}
	if !mentionsMinitest.MatchString(p.testSource) {
		return testRun{command: bundled + "ruby " + load, whyNoReport: "its tests do not seem to use Minitest or RSpec"}
	}
	return testRun{command: environment + bundled + reportingRuby + load, reporter: reporter}
}

// railsPath drops the leading "./", since Rails 6 ignores such a path and runs every test.
func railsPath(test string) string {
	if strings.HasPrefix(test, "./-") { // it would read as an option
		return test
	}
	return path.Clean(test)
}
