package atif

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Limits on one trajectory with its continuations and sub-agents.
const (
	maxDocuments = 1000
	maxDepth     = 16
)

// Run is a trajectory, with its continuations and sub-agents.
type Run struct {
	Agent      Agent
	Label      Label // zero unless nightlab wrote it
	Started    time.Time
	Transcript *transcript.Transcript
	Totals     transcript.Measures // where the file states more than its steps add up to
	Missing    []string            // sub-agents' files that are not there
	Faults     []error             // sub-agents that could not be read
}

// Opener gives the document at a slash-separated path, which never leads out of the trajectory's folder.
type Opener func(name string) (gjson.Result, error)

// Is reports whether a document is ATIF, in any version.
func Is(document gjson.Result) bool {
	return strings.HasPrefix(document.Get("schema_version").Str, "ATIF-")
}

// Read reads the document called name, and those that it refers to. It is lenient, since producers are.
func Read(name string, document gjson.Result, open Opener) (Run, error) {
	r := &reader{open: open, seen: map[string]bool{name: true}}
	main, err := r.readChain(name, document, 0)
	if err != nil {
		return Run{}, err
	}
	var note ticketNote
	if raw := document.Get(notePath).Raw; raw != "" {
		if err := json.Unmarshal([]byte(raw), &note); err != nil {
			return Run{}, fmt.Errorf("%s: %w", notePath, err)
		}
	} else {
		note.Gaps = main.gaps()
	}
	main.finish(note.Gaps)
	t := transcript.FromTurns(main.prompt, main.turns, note.Outcome, note.Gaps)
	t.System, t.Trims = main.system, note.Trims
	t.AddSideTurns(r.asides)
	agent := document.Get("agent")
	r.Agent = Agent{Name: agent.Get("name").Str, Version: agent.Get("version").String(), Model: cmp.Or(agent.Get("model_name").Str, main.model)}
	r.Label, r.Started, r.Transcript, r.Totals = note.Label, main.started, t, main.totals(t.Measures())
	r.Totals.Seconds = note.Seconds
	return r.Run, nil
}

type reader struct {
	Run
	open      Opener
	seen      map[string]bool
	documents int
	asides    []transcript.SideTurn
}

// readChain reads a document and its continuations as one conversation.
func (r *reader) readChain(name string, document gjson.Result, depth int) (*conversation, error) {
	c := &conversation{waiting: map[string][]*transcript.Call{}, after: map[int]int{}, replies: map[int]string{}}
	for {
		if err := r.check(document, depth); err != nil {
			return nil, err
		}
		for _, s := range document.Get("steps").Array() {
			if err := c.add(s.Map()); err != nil {
				return nil, err
			}
			for _, result := range s.Get("observation.results").Array() {
				for _, ref := range result.Get("subagent_trajectory_ref").Array() {
					r.readReferenced(name, ref.Get("trajectory_path").Str, len(c.turns), depth)
				}
			}
		}
		for _, embedded := range document.Get("subagent_trajectories").Array() {
			r.subagent(name, embedded.Get("trajectory_id").Str, embedded, len(c.turns), depth)
		}
		c.final = document.Get("final_metrics")
		next := document.Get("continued_trajectory_ref").Str
		if next == "" {
			return c, nil
		}
		var err error
		if name, document, err = r.follow(name, next); err != nil {
			return nil, fmt.Errorf("its continuation: %w", err)
		}
	}
}

func (r *reader) check(document gjson.Result, depth int) error {
	r.documents++
	switch version := document.Get("schema_version").Str; {
	case r.documents > maxDocuments || depth > maxDepth:
		return fmt.Errorf("a trajectory may have %d parts, and sub-agents %d deep", maxDocuments, maxDepth)
	case !strings.HasPrefix(version, "ATIF-v1.") && (depth == 0 || version != ""):
		return fmt.Errorf("%q is not supported; write ATIF-v1.x", safetext.Brief(version, 40))
	case !document.Get("steps").IsArray():
		return errors.New("the trajectory has no list of steps")
	}
	return nil
}

var errSeen = errors.New("leads back to a file that was read already")

func (r *reader) follow(from, ref string) (string, gjson.Result, error) {
	name := path.Join(path.Dir(from), ref)
	if path.IsAbs(ref) || strings.Contains(ref, "://") || !fs.ValidPath(path.Clean(ref)) {
		return "", gjson.Result{}, fmt.Errorf("%q is outside the trajectory's folder, and was not read", safetext.Brief(ref, 200))
	}
	if r.seen[name] {
		return "", gjson.Result{}, fmt.Errorf("%s %w", name, errSeen)
	}
	r.seen[name] = true
	document, err := r.open(name)
	return name, document, err
}

func (r *reader) readReferenced(from, ref string, after, depth int) {
	if ref == "" || len(r.seen) > maxDocuments {
		return
	}
	switch name, document, err := r.follow(from, ref); {
	case err == nil:
		r.subagent(name, name, document, after, depth)
	case errors.Is(err, fs.ErrNotExist):
		r.Missing = append(r.Missing, name)
	case !errors.Is(err, errSeen):
		r.Faults = append(r.Faults, fmt.Errorf("a sub-agent: %w", err))
	}
}

func (r *reader) subagent(name, id string, document gjson.Result, after, depth int) {
	if r.documents > maxDocuments {
		return // the first document over the limit was already reported
	}
	c, err := r.readChain(name, document, depth+1)
	if err != nil {
		r.Faults = append(r.Faults, fmt.Errorf("sub-agent %s: %w", safetext.Brief(id, 200), err))
		return
	}
	c.finish(transcript.Gaps{})
	for i, turn := range c.turns {
		r.asides = append(r.asides, transcript.SideTurn{Conversation: cmp.Or(id, "sub-agent"), After: cmp.Or(c.after[i], after), Turn: turn})
	}
}
