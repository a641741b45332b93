package draft

import "regexp"

var languages = []*language{golang, python, ruby, node, rust}

// language says how to recognise and test one kind of project.
type language struct {
	name string
	// manifests mark a project's top folder, and list its dependencies.
	manifests []string
	// loose means that tests run without any manifest.
	loose bool
	// runnable matches the paths of tests, but not of their helpers.
	runnable *regexp.Regexp
	// helpers are files that may load the test runner on the tests' behalf.
	helpers  []string
	commands func(project) commands
}

// commands are run in a project's folder.
type commands struct {
	requires, setup []string
	checks          []testRun // run the changed tests
	suite           string    // runs them all
}

// testRun is a command that runs tests, and writes their results to the file "$report".
type testRun struct {
	command string
	// reporter names a file in reporters/ that the command needs in "$CHECKS".
	reporter string
	// whyNoReport is set if the command writes no report, so that only its exit code counts.
	whyNoReport string
}
