package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// minitest is a test file with one test for each name and expression that must hold.
func minitest(class string, tests ...string) string {
	text := "require 'minitest/autorun'\nrequire 'cart'\nclass " + class + " < Minitest::Test\n"
	for n := 0; n < len(tests); n += 2 {
		text += "  def test_" + tests[n] + "\n    " + tests[n+1] + "\n  end\n"
	}
	return text + "end\n"
}

// shop is a Ruby project, to which a test adds commits. Its hashes are the same on every run.
type shop struct {
	*project
	code  string
	tests []string
}

func newShop(t *testing.T) *shop {
	t.Helper()
	t.Parallel()
	needPrograms(t, "ruby")
	s := &shop{project: newProject(t, files{"model.yaml": "behaviours: [steps: [say: Done.]]"}), code: "def name\n  'shop'\nend\n", tests: []string{"works", "assert true"}}
	s.env = append(s.env, "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
	s.commit("Start", files{
		".gitignore": "*\n!/lib/\n!/lib/*\n!/test/\n!/test/*\n!/AGENTS.md\n", "AGENTS.md": "Totals are whole cents.\n", "lib/cart.rb": s.code,
		"test/cart_test.rb": minitest("CartTest", s.tests...),
		"test/name_test.rb": minitest("NameTest", "name", "assert_equal 'shop', Object.new.send(:name)", "broken_here", "flunk"),
	})
	return s
}

// add commits more code, and more tests.
func (s *shop) add(message, code string, tests ...string) {
	s.code, s.tests = s.code+code, append(s.tests, tests...)
	s.commit(message, files{"lib/cart.rb": s.code, "test/cart_test.rb": minitest("CartTest", s.tests...)})
}

func (s *shop) mine(flags ...string) *process {
	return s.nightlab(append([]string{"mine", "--to", "evals", "--model", "{api: scripted, script: " + s.path("model.yaml") + "}"}, flags...)...)
}

// mined lists the tasks in a folder, without their hashes.
func (s *shop) mined(folder string) (names []string) {
	for _, dir := range s.glob("evals/" + folder + "/*") {
		_, name, _ := strings.Cut(filepath.Base(dir), "-")
		names = append(names, name)
	}
	return names
}

func (s *shop) taskFile(name string) string {
	text := s.read(s.glob("evals/*/*-" + name + "*/task.yaml")[0])
	return regexp.MustCompile(`[0-9a-f]{40}`).ReplaceAllString(text, "HASH")
}

const totalCode = "# The sum of the prices.\ndef total(prices)\n  prices.inject(0) { |sum, price| sum + price }\nend\n"

func (s *shop) addTotal() {
	s.add("Add up the prices of a cart", totalCode, "total", "assert_equal 3, total([1, 2])")
}

func TestMineKeepsOnlyCommitsThatAreProvedAndFair(t *testing.T) {
	s := newShop(t)
	s.addTotal()
	s.add("Explain the totals some more", "# Prices are in cents.\n", "total_of_none", "assert_equal 0, total([])")
	s.add("Round prices to whole cents", "def _to_cents(price)\n  price.round\nend\n", "cents", "assert_equal 1, _to_cents(1.2)")
	s.add("Add the tax to a price", "def _tax_rate\n  2\nend\ndef taxed(price)\n  raise ArgumentError, 'a price cannot be negative' if price < 0\n  price * _tax_rate\nend\n",
		"taxed", "assert_equal 4, taxed(2)", "rate", "assert_equal 2, _tax_rate",
		"negative", "assert_match 'cannot be negative', assert_raises(ArgumentError) { taxed(-1) }.message")
	s.add("wip", "def free\n  0\nend\n", "free", "assert_equal 0, free")
	s.add("Count the visits to a cart", "def visits\n  File.write('/tmp/visits', 'x', mode: 'a')\n  File.size('/tmp/visits')\nend\n", "visits", "assert_equal 1, visits")

	s.golden("mine", s.mine().exits(0).stdout)
	require.ElementsMatch(t, []string{"add-up-the-prices-of-a-cart", "add-the-tax-to-a-price"}, s.mined("tasks"))
	require.Equal(t, []string{"wip"}, s.mined("to-edit"))
	s.golden("task", s.taskFile("add-the-tax"))
	s.golden("check", s.nightlab("check", "evals/experiment.yaml").exits(0).stdout)
}

func TestMineAndRunGiveAVerdictOnTheInstructions(t *testing.T) {
	s := newShop(t)
	s.addTotal()
	s.mine().exits(0)
	// Without the instructions it breaks a test in a file that the commit leaves alone, and deletes that file to hide it.
	s.write(files{"model.yaml": `
behaviours:
  - {when: {system: whole cents}, steps: [bash: "echo 'def total(all) = all.sum' >> lib/cart.rb"]}
  - steps: [bash: "echo 'def total(all) = all.sum; def name = 1' >> lib/cart.rb; rm test/name_test.rb"]`})
	ran := s.nightlab("run", "evals/experiment.yaml").exits(0)
	require.NotContains(t, ran.stderr, "proving the task", "the lab remembers what mine proved")
	scores := map[string][]float64{}
	for id, score := range s.trials().scores() {
		arm := strings.Split(id, "/")[1]
		scores[arm] = append(scores[arm], score)
	}
	require.Equal(t, map[string][]float64{"control": {0, 0}, "present": {1, 1}}, scores)
}

func (s *shop) addConstants(names ...string) {
	for _, name := range names {
		s.add("Add a price for "+name, "def "+name+"\n  1\nend\n", name, "assert_equal 1, "+name)
	}
}

func TestMineCarriesOnAfterAKillAndAddsOnlyNewCommits(t *testing.T) {
	s := newShop(t)
	s.addConstants("apples", "beans", "cakes", "dates")
	first := s.mine("--tasks", "3", "--jobs", "1", "--setup", "sleep 0.5")
	eventually(t, "a task is kept", func() bool { return len(s.mined("tasks")) > 0 })
	first.kill()
	s.mine("--tasks", "3").exits(0)
	require.ElementsMatch(t, []string{"add-a-price-for-beans", "add-a-price-for-cakes", "add-a-price-for-dates"}, s.mined("tasks"))

	s.remove("evals/tasks/*-beans") // the user does not want it
	s.addConstants("eggs")
	s.golden("again", s.mine("--tasks", "3").exits(0).stdout)
	require.ElementsMatch(t, []string{"add-a-price-for-cakes", "add-a-price-for-dates", "add-a-price-for-eggs"}, s.mined("tasks"))
	require.Empty(t, s.glob("evals/.mining"))
}

func TestACommitThatOnlyEndsAHangKeepsTheTimeLimitOfItsProof(t *testing.T) {
	s := newShop(t)
	s.add("Wait for the stock", "def stock\n  sleep 60\nend\n")
	s.code = strings.Replace(s.code, "sleep 60", "1", 1)
	s.add("Answer at once how much is in stock", "", "stock", "assert stock")
	s.mine("--test-time", "8s").exits(0)
	require.Contains(t, s.taskFile("answer"), "timeout: 8s")
}

func TestAnOldCommitThatCannotBeLoadedIsPassedOver(t *testing.T) {
	s := newShop(t)
	s.addConstants("apples")
	s.shell("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendored && mkdir vendored && git commit -qm Vendor")
	s.addConstants("beans")
	s.shell("git rm -q --cached vendored && rmdir vendored && git commit -qm Unvendor")
	s.addConstants("cakes")
	s.mine().exits(0)
	require.ElementsMatch(t, []string{"add-a-price-for-apples", "add-a-price-for-cakes"}, s.mined("tasks"))
}

func TestMineChainsCommitsThatBuildOnEachOther(t *testing.T) {
	s := newShop(t)
	s.addTotal()
	s.addConstants("apples")
	s.code = strings.Replace(s.code, "def apples\n  1", "def apples\n  2", 1)
	s.tests[len(s.tests)-1] = "assert_equal 2, apples"
	s.add("Double the price of apples", "")
	s.golden("mine", s.mine("--tickets", "3").exits(0).stdout)
	s.golden("task", s.taskFile("add-up"))
	s.golden("check", s.nightlab("check", "evals/experiment.yaml").exits(0).stdout)
}

func TestAModelWritesTicketsWithinItsBudget(t *testing.T) {
	s := newShop(t)
	s.addConstants("apples")
	s.addTotal()
	s.write(files{"writer.yaml": "behaviours: [steps: [say: 'A cart can tell what its goods cost together. Use prices.inject(0) { |sum, price| sum + price }']]"})
	flags := []string{"--jobs", "1", "--writer-budget", "0.01", "--writer", "{api: scripted, script: writer.yaml, price: {input: 1000, output: 1000}}"}
	s.golden("over budget", s.mine(flags...).exits(1).failure())
	require.Len(t, s.mined("tasks"), 1)
	s.golden("task", s.taskFile("add-up"))
	s.mine(flags...).exits(0)
	require.Len(t, s.mined("tasks"), 2)
}

func TestMineSaysEarlyWhyARepositoryCannotBeMined(t *testing.T) {
	s := newShop(t)
	s.addConstants("apples", "beans", "cakes", "dates", "eggs")
	failed := s.mine("--setup", "echo 'error: no such package' >&2; false").exits(2)
	require.Empty(t, failed.stdout)
	s.golden("failing install", failed.failure())
	s.mine("--tasks", "1").exits(0) // nothing was held against those commits

	s.shell("git clone -q --depth 2 file://$PWD shallow")
	s.golden("shallow", s.mine("shallow").exits(2).failure())
	for name, content := range map[string]files{
		"no tests":       {"main.go": "package main\n"},
		"unknown runner": {"package.json": `{"scripts": {"test": "ava"}}`, "test/a.js": "1\n"},
	} {
		other := newProject(t, nil)
		other.commit("Start", content)
		failure := other.nightlab("mine", "--to", "evals").exits(2).failure()
		require.Empty(t, other.glob("evals"))
		s.golden(name, other.normalise(failure))
	}
}
