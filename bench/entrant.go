//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// entrant is a contender that is ready to work. Its home keeps its caches warm between runs.
type entrant struct {
	contender
	programs []string
	home     string
	env      []string
	meter    meter
	engine   *engine // nil unless it needs Docker
}

func enter(c contender, installed installation, scratch string) (_ *entrant, err error) {
	if installed.Problem != "" {
		return nil, errors.New(installed.Problem)
	}
	e := &entrant{contender: c, programs: installed.Programs, home: filepath.Join(scratch, c.name)}
	e.env = slices.Concat([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + e.home}, c.variables)
	if err := os.Mkdir(e.home, 0o755); err != nil {
		return nil, err
	}
	if e.meter.own, err = newCgroup(); err != nil {
		return nil, err
	}
	if c.docker {
		if e.engine, err = startEngine(e.env); err != nil {
			return nil, errors.Join(err, e.leave())
		}
		e.env, e.meter.others = append(e.env, e.engine.env...), []*cgroup{e.engine.group}
	}
	return e, nil
}

func (e *entrant) leave() error {
	err := e.meter.own.remove()
	if e.engine != nil {
		err = errors.Join(err, e.engine.stop())
	}
	return err
}

// describe names the versions that were found, not those that were asked for.
func (e *entrant) describe() string {
	var versions []string
	for _, name := range e.packages {
		found, _ := filepath.Glob(filepath.Join(e.programs[0], "../../lib/*/site-packages", name+"-*.dist-info")) // fails only for a malformed pattern
		if len(found) > 0 {
			versions = append(versions, strings.TrimSuffix(filepath.Base(found[0]), ".dist-info"))
		}
	}
	if versions == nil {
		return e.name + ": " + e.setup
	}
	return fmt.Sprintf("%s (%s): %s", e.name, strings.Join(versions, ", "), e.setup)
}
