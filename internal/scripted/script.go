// Package scripted is a stand-in for a model: a script that says what to reply,
// going only by what it is sent.
package scripted

import (
	"math"
	"strconv"
	"time"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// Script is a list of behaviours. It is safe for concurrent use.
type Script struct {
	behaviours []behaviour
}

type behaviour struct {
	When   condition     `yaml:"when" doc:"Texts that the request must hold"`
	Chance *float64      `yaml:"chance" min:"0" max:"1" doc:"How likely it is to be played"`
	Repeat count         `yaml:"repeat" doc:"How often the steps are played: a count or forever"`
	Delay  time.Duration `yaml:"delay" doc:"A wait before each reply"`
	Steps  []step        `yaml:"steps" doc:"The replies, one a turn"`
}

type condition struct {
	System  texts `yaml:"system" doc:"In the system prompt"`
	Ticket  texts `yaml:"ticket" doc:"In the messages before the first reply"`
	Message texts `yaml:"message" doc:"In a later user message"`
}

type step struct {
	Bash  *string `yaml:"bash" doc:"Run this command"`
	Read  *string `yaml:"read" doc:"Read this file"`
	Write *struct {
		Path    string `yaml:"path,required" json:"path" doc:"The file"`
		Content string `yaml:"content" json:"content" doc:"Its text"`
	} `yaml:"write" doc:"Write a file"`
	Edit *struct {
		Path string `yaml:"path,required" json:"path" doc:"The file"`
		Old  string `yaml:"old,required" json:"old" doc:"The text to replace"`
		New  string `yaml:"new" json:"new" doc:"What replaces it"`
	} `yaml:"edit" doc:"Replace text in a file"`
	Call   *Call   `yaml:"call" doc:"Call any tool"`
	Say    *string `yaml:"say" doc:"Text; alone, it ends the ticket"`
	Repeat count   `yaml:"repeat" doc:"How often the step is played: a count or forever"`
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

func (c count) check(doc *configfile.Doc, owner configfile.Path) error {
	if c.times() == 0 {
		return doc.Errorf(owner.Key("repeat"), "repeat cannot be %.40q; write a count from 1, or forever", c)
	}
	return nil
}

// scriptFile is a script as it is written.
type scriptFile struct {
	Behaviours []behaviour `yaml:"behaviours,required" doc:"The first that matches a request is played"`
}

// Schema describes script files to editors.
func Schema() *configfile.Schema { return configfile.SchemaOf[scriptFile]("nightlab script") }

// Parse reads a script. Errors name the file as name.
func Parse(name string, text []byte) (*Script, error) {
	var file scriptFile
	doc, err := configfile.Decode(name, text, &file)
	if err != nil {
		return nil, err
	}
	list := configfile.At("behaviours")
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

func (b behaviour) check(doc *configfile.Doc, at configfile.Path) error {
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
