package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// journal is a ticket's journal, read without the product's code.
type journal struct {
	path, text string // up to the last whole line
	graded     bool
}

type journals []journal

func (s *soak) journals() (all journals) {
	for _, path := range s.glob(".nightlab/experiments/*/work/*/ticket-*.jsonl") {
		_, ungraded := os.Stat(strings.TrimSuffix(path, "l"))
		text, _, _ := strings.Cut(s.read(path), "\x00")
		all = append(all, journal{path, text[:strings.LastIndexByte(text, '\n')+1], ungraded == nil})
	}
	return all
}

// count is the number of events whose kind begins with the given text.
func (all journals) count(kind string) (n int) {
	for _, j := range all {
		n += strings.Count(j.text, `"event":"`+kind)
	}
	return n
}

func (j journal) has(kind string) bool { return journals{j}.count(kind) > 0 }

// own lists the events that were not copied from another trial by a fork.
func (j journal) own() (events []gjson.Result) {
	for line := range strings.Lines(j.text) {
		if events = append(events, gjson.Parse(line)); gjson.Get(line, "event").Str == "inherited" {
			events = nil
		}
	}
	return events
}

func (j journal) last() string {
	if events := j.own(); len(events) > 0 {
		return events[len(events)-1].Get("event").Str
	}
	return ""
}

// redone counts the turns that rewinds have dropped, and those that one would drop now.
func (j journal) redone() (dropped, unsaved int) {
	for _, event := range j.own() {
		switch event.Get("event").Str {
		case "reply":
			unsaved++
		case "rewind":
			dropped, unsaved = dropped+unsaved, 0
		case "snapshot", "fork":
			unsaved = 0
		}
	}
	return dropped, unsaved
}

// requireFinishedWorkKept checks that no graded ticket or recorded trial has changed or gone since it was first seen.
func (s *soak) requireFinishedWorkKept() {
	paths := s.glob(".nightlab/experiments/*/trials/*.json")
	for _, graded := range s.glob(".nightlab/experiments/*/work/*/ticket-*.json") {
		paths = append(paths, graded, graded+"l")
	}
	for path, text := range s.finished {
		require.Equal(s.t, text, s.read(path), path)
	}
	for _, path := range paths {
		s.finished[path] = s.read(path)
	}
}

// requireNoProcess looks for any that works in the project or has its gates mounted, whatever its parent.
func (s *soak) requireNoProcess() {
	gates := filepath.Join(filepath.Base(filepath.Dir(s.gates)), filepath.Base(s.gates))
	ours, err := os.Readlink("/proc/self/ns/mnt")
	require.NoError(s.t, err)
	eventually(s.t, "the end of every sandbox", func() bool {
		all, err := filepath.Glob("/proc/[0-9]*")
		require.NoError(s.t, err)
		return !slices.ContainsFunc(all, func(process string) bool {
			// Reading fails for a process that has gone, or is someone else's.
			dir, _ := os.Readlink(process + "/cwd")
			if theirs, _ := os.Readlink(process + "/ns/mnt"); theirs == ours || dir == s.dir {
				return dir == s.dir
			}
			mounts, _ := os.ReadFile(process + "/mountinfo")
			return strings.Contains(string(mounts), gates)
		})
	})
}

// requireComplete checks a finished workload.
func (s *soak) requireComplete() {
	all, status := s.trials(), s.status()
	require.Equal(s.t, notebook.Finished, status.State)
	if len(status.Evidence) == 0 {
		require.Len(s.t, all, status.Planned)
	}
	for _, trial := range all {
		require.NotNil(s.t, trial.Score, "%s: %s", trial.ID, trial.Cause)
		if *trial.Score != workloadScores[trial.Arm] {
			require.Fail(s.t, "wrong score", s.nightlab("show", "--full", trial.ID).exits(0).stdout)
		}
		require.Equal(s.t, map[string][]string{"control": {}, "steered": {"guard", "nudge"}}[trial.Arm], trial.RulesFired, trial.ID)
	}
	require.Equal(s.t, len(all), len(s.glob(".nightlab/experiments/*/trials/*.json"))-len(s.glob(".nightlab/experiments/*/trials/*.invalid-*.json")))
	s.requireFinishedWorkKept()
	s.requireAccounts(all, status)
	s.requireNoProcess()
	s.requireNoScratch()
}

// requireAccounts compares the lab with the server, which numbers its replies.
func (s *soak) requireAccounts(all trials, status notebook.Status) {
	calls, stored := s.model.requests(), map[int]bool{}
	var spent, input, output, redone, lost int
	for _, j := range s.journals() {
		recorded := s.recorded(j) // a sequential stop leaves some trials without a record
		for _, event := range j.own() {
			var number int
			if _, err := fmt.Sscanf(event.Get("turn.text").Str, "reply %d", &number); err != nil {
				continue
			}
			require.False(s.t, stored[number], "reply %d is stored twice", number)
			stored[number], spent = true, spent+calls[number].output
			if recorded {
				input, output = input+calls[number].input, output+calls[number].output
			}
		}
		if !recorded {
			lost += journals{j}.count("request") - journals{j}.count("reply")
		}
		dropped, _ := j.redone()
		redone += dropped
	}
	missed := len(lists.Filter(calls, func(call request) bool { return call.output > 0 && !stored[call.number] }))
	require.InDelta(s.t, float64(spent)/1000, status.Spend.Dollars, 1e-9, "spend")
	require.LessOrEqual(s.t, redone, s.mayRedo, "turns worked twice")
	require.LessOrEqual(s.t, missed, s.mayLose, "only calls in flight are repeated")

	cost, forked := float64(output)/1000, false
	for _, trial := range all {
		cost, lost = cost-*trial.Cost-trial.Discarded.Cost, lost+trial.LostRequests
		input, output = input-*trial.InputTokens-trial.Discarded.InputTokens, output-*trial.OutputTokens-trial.Discarded.OutputTokens
		if trial.Inherited != nil {
			cost, forked = cost+*trial.Inherited, true
		}
	}
	require.InDelta(s.t, 0, cost, 1e-9, "dollars that the records lack")
	require.LessOrEqual(s.t, missed, lost, "every lost call is shown")
	if !forked {
		require.Equal(s.t, []int{0, 0}, []int{input, output}, "tokens that the records lack")
		require.LessOrEqual(s.t, lost, s.mayLose)
	}
	s.counts["calls"] += len(calls)
	s.counts["calls lost"] += missed
}

func (s *soak) recorded(j journal) bool {
	return len(s.glob(".nightlab/experiments/*/trials/"+filepath.Base(filepath.Dir(j.path))+".json")) > 0
}

func (s *soak) requireNoScratch() {
	var left []string
	for _, pattern := range []string{"local/boots/*/scratch/*/*", "local/boots/*/trials/*", "local/temporal/*", "objects/tmp/*"} {
		left = append(left, s.glob(".nightlab/"+pattern)...)
	}
	require.NoError(s.t, filepath.WalkDir(s.path(".nightlab"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), ".") && entry.Name() != ".nightlab" && entry.Name() != ".gitignore" {
			left = append(left, path)
		}
		return err
	}))
	for _, setting := range s.env {
		if dir, ok := strings.CutPrefix(setting, "TMPDIR="); ok {
			temporary, err := filepath.Glob(dir + "/*")
			require.NoError(s.t, err)
			left = append(left, temporary...)
		}
	}
	require.Empty(s.t, left)
	require.FileExists(s.t, s.path(".nightlab/.gitignore"))
}
