// Package scripted is a stand-in for a model. It answers Chat Completions, Messages
// and Responses requests from a script, and reacts only to what it is sent.
package scripted

import (
	"math"
	"strconv"
	"time"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// Script is a list of behaviours. It is safe for concurrent use.
type Script struct {
	behaviours []behaviour
}

type behaviour struct {
	When   condition     `yaml:"when"`
	Chance *float64      `yaml:"chance" min:"0" max:"1"`
	Repeat count         `yaml:"repeat"`
	Delay  time.Duration `yaml:"delay"`
	Steps  []step        `yaml:"steps"`
}

type condition struct {
	System  texts `yaml:"system"`
	Ticket  texts `yaml:"ticket"`
	Message texts `yaml:"message"`
}

type step struct {
	Bash  *string `yaml:"bash"`
	Read  *string `yaml:"read"`
	Write *struct {
		Path    string `yaml:"path,required" json:"path"`
		Content string `yaml:"content" json:"content"`
	} `yaml:"write"`
	Edit *struct {
		Path string `yaml:"path,required" json:"path"`
		Old  string `yaml:"old,required" json:"old"`
		New  string `yaml:"new" json:"new"`
	} `yaml:"edit"`
	Call   *function `yaml:"call"`
	Say    *string   `yaml:"say"`
	Repeat count     `yaml:"repeat"`
}

// texts must all be found.
type texts []string

// count is a number of times, or "forever". Left out, it is once.
type count string

// times returns 0 for a count that is not valid.
func (c count) times() int {
	switch c {
	case "":
		return 1
	case "forever":
		return math.MaxInt32
	}
	n, err := strconv.ParseInt(string(c), 10, 32)
	if err != nil {
		return 0
	}
	return max(int(n), 0)
}

func (c count) check(doc *yamlfile.Doc, owner yamlfile.Path) error {
	if c.times() == 0 {
		return doc.Errorf(owner.Key("repeat"), "repeat cannot be %.40q; write a count from 1, or forever", c)
	}
	return nil
}

// Parse reads a script. name is the file that errors blame.
func Parse(name string, text []byte) (*Script, error) {
	var file struct {
		Behaviours []behaviour `yaml:"behaviours,required"`
	}
	doc, err := yamlfile.Decode(name, text, &file)
	if err != nil {
		return nil, err
	}
	list := yamlfile.At("behaviours")
	if len(file.Behaviours) == 0 {
		return nil, doc.Errorf(list, "there are no behaviours; add one")
	}
	for i, b := range file.Behaviours {
		if err := b.check(doc, list.Index(i)); err != nil {
			return nil, err
		}
	}
	return &Script{behaviours: file.Behaviours}, nil
}

func (b behaviour) check(doc *yamlfile.Doc, at yamlfile.Path) error {
	if len(b.Steps) == 0 {
		return doc.Errorf(at.Key("steps"), "this behaviour has no steps; add one")
	}
	for i, s := range b.Steps {
		stepAt := at.Key("steps").Index(i)
		if calls := len(s.calls()); calls > 1 || calls == 0 && s.Say == nil {
			return doc.Errorf(stepAt, "a step is one call or a say; give it one of bash, read, write, edit, call and say")
		}
		if err := s.Repeat.check(doc, stepAt); err != nil {
			return err
		}
	}
	return b.Repeat.check(doc, at)
}
