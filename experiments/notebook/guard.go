package notebook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// A command that stores or extracts objects must not overlap with gc. On one
// machine a flock sees to that. Between machines each writes a marker to the
// bucket and only then looks for the other's, so at least one of the two gives way.

const (
	markersDir = "in-use"
	markerLife = 2 * time.Minute // also covers clocks that disagree
	renewEvery = 20 * time.Second
	gcMark     = "gc-"
)

type marker struct {
	Host  string    `json:"host"`
	Until time.Time `json:"until"`
}

// guard is this process's part in that.
type guard struct {
	mu    sync.Mutex
	lock  *flock.Flock // nil until it is taken
	until time.Time    // of the marker
	renew *time.Timer
	own   address
}

// Hold keeps gc away until the process ends, and fails if gc is at work. Create and Lock call it.
// Whoever holds a lab may store snapshots, so it also raises the lab's format.
func (l *Lab) Hold() error {
	l.guard.mu.Lock()
	defer l.guard.mu.Unlock()
	if l.guard.lock == nil {
		rival, err := l.enter("", (*flock.Flock).TryRLock)
		if rival != "" {
			return badinput.Errorf("`nightlab gc` is at work on the lab %s", rival)
		}
		if err != nil {
			return err
		}
	}
	return l.upgrade()
}

// exclude keeps all who would Hold away, until leave.
func (l *Lab) exclude() error {
	l.guard.mu.Lock()
	defer l.guard.mu.Unlock()
	if err := l.guard.leave(); err != nil {
		return err
	}
	rival, err := l.enter(gcMark, (*flock.Flock).TryLock)
	if rival != "" {
		return badinput.Errorf("gc needs the lab to itself, and another nightlab command is using it %s", rival)
	}
	return err
}

// enter gives way to a rival, and then says where that is and when to try again.
func (l *Lab) enter(mark string, try func(*flock.Flock) (bool, error)) (rival string, err error) {
	if err := os.MkdirAll(l.Local(), folderMode); err != nil {
		return "", err
	}
	l.guard.lock = flock.New(l.Local(markersDir))
	taken, err := try(l.guard.lock)
	switch {
	case err == nil && !taken:
		rival = "on this machine; try again when it has ended"
	case err == nil && l.Bucket != nil:
		rival, err = l.enterBucket(mark)
	}
	if rival != "" || err != nil {
		err = errors.Join(err, l.guard.leave())
	}
	return rival, err
}

func (l *Lab) enterBucket(mark string) (rival string, err error) {
	host, hostErr := os.Hostname()
	folder, err := MachineMemoOf[string](l, "local").Get("machine", func() (string, error) { return rand.Text(), nil })
	if err := errors.Join(hostErr, err); err != nil {
		return "", err
	}
	own := digest.Of([]string{host, folder}) + ".json"
	l.guard.own = l.at(markersDir, mark+own)
	if err := l.guard.mark(host); err != nil {
		return "", err
	}
	names, err := list(l.at(markersDir))
	for _, name := range names {
		// The flock has shown that a marker from this machine is no rival's.
		if strings.HasSuffix(name, own) || mark != gcMark && !strings.HasPrefix(name, gcMark) {
			continue
		}
		other, _, err := read[marker](l.at(markersDir, name))
		if err != nil {
			return "", err
		}
		if left := time.Until(other.Until); left > 0 {
			return fmt.Sprintf("on %s; try again when it has ended, or in %s if it has already", other.Host, left.Round(time.Second)), nil
		}
	}
	return "", err
}

// mark writes the marker, and again from time to time. The caller holds mu.
func (g *guard) mark(host string) error {
	until := time.Now().UTC().Add(markerLife) // by the wall clock, which goes on while a machine sleeps
	err := replace(g.own, marker{Host: host, Until: until})
	if err == nil && (g.renew == nil || time.Now().Before(g.until)) {
		g.until = until
	}
	g.renew = time.AfterFunc(renewEvery, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.renew != nil {
			_ = g.mark(host) // lapsed tells gc of it, and a run has its status
		}
	})
	return err
}

// lapsed fails once the marker has run out, even if it was written again since.
func (g *guard) lapsed() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.renew != nil && time.Now().After(g.until) {
		return errors.New("gc lost its hold on the bucket, and stopped; the lab is sound, and the same command carries on")
	}
	return nil
}

// leave undoes enter. Other processes may share a marker that is not gc's, so it is left to run out. The caller holds mu.
func (g *guard) leave() (err error) {
	if g.renew != nil {
		if g.renew.Stop(); strings.HasPrefix(g.own.key, markersDir+"/"+gcMark) {
			err = g.own.remove()
		}
	}
	if g.lock != nil {
		err = errors.Join(err, g.lock.Close())
	}
	g.lock, g.renew = nil, nil
	return err
}
