package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var node = &language{
	name: "node", image: "node:22", manifests: []string{"package.json"},
	runnable: regexp.MustCompile(`([._-](test|spec)|(^|/)(test|(tests?|__tests__)/[^/]+))\.[cm]?[jt]sx?$`), install: installNode, test: testNode,
}

const (
	// The second folder is where a workspace's members find their programs.
	nodePath    = `export CI=true PATH="$PWD/node_modules/.bin:$(git rev-parse --show-toplevel)/node_modules/.bin:$PATH"`
	maxNesting  = 5
	nodeBuiltin = "node --test"
)

var (
	runsScript = regexp.MustCompile(`^(?:npm run(?:-script)?|npm|pnpm run|pnpm|yarn run|yarn)(?: -s| --silent)? ([\w:.-]+)$`)
	// These check style or types, or report coverage. None is part of the score.
	lints = regexp.MustCompile(`lint|\b(prettier|xo|standard|biome|tsd|flow|typecheck|codecov|coveralls)\b|--noEmit|\b(nyc|c8) (report|check)`)
	// A runner's command is any variables, any wrapper, the runner, and its arguments.
	startsRunner = regexp.MustCompile(`^(?:cross-env +)?((?:\w+=\S* +)*)(?:(?:c8|nyc|npx|pnpm|yarn)(?: +--?[\w=-]+)* +)*(vitest|jest|_?mocha|node(?: +\S+)*? +--test)((?: +[^&|;<>#]*)?)$`)
	// These would add work that is not tests, wait for changes, stop early, or replace the report.
	unwantedFlags = regexp.MustCompile(` +(?:(?:run|watch|dev|--(?:coverage|typecheck|watch|bail|experimental-test-coverage)\S*|-b)|(?:--reporter|--test-reporter|-R)[ =]\S+)\b`)
)

// scriptCommands splits a script into its commands, follows those that run other scripts, and leaves out linters.
func scriptCommands(scripts gjson.Result, name string, depth int) (commands []string) {
	text := scripts.Get("pre"+gjson.Escape(name)).Str + "&&" + scripts.Get(gjson.Escape(name)).Str
	for command := range strings.SplitSeq(text, "&&") {
		command = strings.TrimSpace(command)
		switch match := runsScript.FindStringSubmatch(command); {
		case startsRunner.MatchString(command) && (match == nil || !scripts.Get(gjson.Escape(match[1])).Exists()):
			commands = append(commands, command)
		case command == "" || lints.MatchString(command) || strings.Contains(command, "no test specified"): // as npm init leaves it
		case match != nil && depth < maxNesting:
			commands = append(commands, scriptCommands(scripts, match[1], depth+1)...)
		default:
			commands = append(commands, command)
		}
	}
	return commands
}

// testNode runs the package's test script up to its first known runner. What comes before may build something.
func testNode(p project) testPlan {
	commands := scriptCommands(parsePackage(p.manifest).Get("scripts"), "test", 0)
	if len(commands) == 0 {
		commands = []string{nodeBuiltin}
	}
	at := slices.IndexFunc(commands, startsRunner.MatchString)
	if at < 0 {
		suite := and(append([]string{nodePath}, commands...)...)
		return testPlan{runs: []testRun{{changed: suite, whyNoReport: "the package's test script runs none of Vitest, Jest, Mocha and node --test"}}, suite: suite}
	}
	match := startsRunner.FindStringSubmatch(commands[at])
	runner, arguments := strings.TrimPrefix(match[2], "_"), unwantedFlags.ReplaceAllString(match[3], "")
	start := and(slices.Concat([]string{nodePath}, commands[:at], []string{match[1] + runner})...)
	var run testRun
	switch runner {
	case "vitest":
		start += " run"
		run = onFiles(start+arguments+` --reporter=default --reporter=junit --outputFile="$report"`, p.tests, p.others)
	case "jest":
		command := start + arguments + ` --coverage=false --json --outputFile="$report"`
		if len(p.tests) > 0 {
			command += " --runTestsByPath"
		}
		run = onFiles(command, p.tests, p.others)
	case "mocha": // Its script or settings name the tests, and further paths would only add to them.
		run = testRun{changed: start + arguments + ` --reporter="$CHECKS/mocha.cjs" --reporter-option=output="$report"`, reporter: "mocha.cjs"}
	default:
		run = builtinRun(p, start+strings.Join(nodeOption.FindAllString(arguments, -1), ""))
	}
	return testPlan{runs: []testRun{run}, suite: start + arguments}
}

var nodeOption = regexp.MustCompile(` (?:--(?:import|require|loader) |-)\S+`)

func builtinRun(p project, command string) testRun {
	if len(p.tests) > 0 && !strings.Contains(p.testSource, "node:test") {
		// Node would report each file as one test, which passes on any exit with code 0.
		return testRun{changed: withArgs(command, p.tests), whyNoReport: "its tests do not import node:test"}
	}
	const reporters = ` --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination="$report"`
	return onFiles(command+reporters, p.tests, p.others)
}
