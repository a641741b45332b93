package notebook

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// A command that stores or extracts objects must not run at the same time as gc. On one machine,
// such commands share a file lock that gc takes exclusively. Between machines, each side writes
// a marker to the bucket and only then looks for the other's, so at least one of the two backs off.

const (
	markerLife = 2 * time.Minute // also covers clocks that disagree
	renewEvery = 20 * time.Second
	gcPrefix   = "gc-"
	// releaseTimeout is how long an interrupted gc tries to remove its marker.
	releaseTimeout = 2 * time.Second
)

type marker struct {
	Host  string    `json:"host"`
	Until time.Time `json:"until"`
}

// useLock is this process's file lock and, for a lab in a bucket, its marker.
type useLock struct {
	ctx    context.Context // for renewing the marker
	mu     sync.Mutex
	file   *flock.Flock // nil until it is taken
	marker store.Path
	until  time.Time // when the marker expires
	renew  *time.Timer
}

// Hold locks gc out until the process ends, and fails if gc is running. Create and Lock call it.
// Whoever holds a lab may store snapshots, so it also raises the lab's format.
func (l *Lab) Hold() error {
	l.inUse.mu.Lock()
	defer l.inUse.mu.Unlock()
	if l.inUse.file == nil {
		conflict, err := l.acquire("", (*flock.Flock).TryRLock)
		if conflict != "" {
			return badinput.Errorf("`nightlab gc` is at work on the lab %s", conflict)
		}
		if err != nil {
			return err
		}
	}
	return l.upgrade()
}

// Exclusive is gc's access to a lab's files. Until it is closed, Hold fails in every other process.
type Exclusive struct {
	Root store.Path
	lab  *Lab
}

// Exclusive fails if another process holds the lab.
func (l *Lab) Exclusive() (*Exclusive, error) {
	l.inUse.mu.Lock()
	defer l.inUse.mu.Unlock()
	if err := l.inUse.release(l.ctx); err != nil {
		return nil, err
	}
	conflict, err := l.acquire(gcPrefix, (*flock.Flock).TryLock)
	if conflict != "" {
		return nil, badinput.Errorf("gc needs the lab to itself, and another nightlab command is using it %s", conflict)
	}
	if err != nil {
		return nil, err
	}
	return &Exclusive{Root: l.root, lab: l}, nil
}

// Remove removes a file. It fails once gc's marker has expired, even if that was renewed
// later, since another machine may have started to use the lab in between.
func (x *Exclusive) Remove(ctx context.Context, path store.Path) error {
	lock := x.lab.inUse
	lock.mu.Lock()
	expired := lock.renew != nil && time.Now().After(lock.until)
	lock.mu.Unlock()
	if expired {
		return errors.New("gc lost its hold on the bucket, and stopped; the lab is sound, and the same command carries on")
	}
	return path.Remove(ctx)
}

// Close lets other commands use the lab again.
func (x *Exclusive) Close() error {
	x.lab.inUse.mu.Lock()
	defer x.lab.inUse.mu.Unlock()
	return x.lab.inUse.release(x.lab.ctx)
}

// acquire takes the lock. If another command is in the way, conflict says where it runs and when to try again.
func (l *Lab) acquire(prefix string, try func(*flock.Flock) (bool, error)) (conflict string, err error) {
	if err := os.MkdirAll(l.Local(), store.FolderMode); err != nil {
		return "", err
	}
	l.inUse.file = flock.New(l.Local(store.MarkersDir))
	taken, err := try(l.inUse.file)
	switch {
	case err == nil && !taken:
		conflict = "on this machine; try again when it has ended"
	case err == nil && l.Bucket != nil:
		conflict, err = l.acquireInBucket(prefix)
	}
	if conflict != "" || err != nil {
		err = errors.Join(err, l.inUse.release(l.ctx))
	}
	return conflict, err
}

func (l *Lab) acquireInBucket(prefix string) (conflict string, err error) {
	host, hostErr := os.Hostname()
	cacheID, err := MachineMemoOf[string](l, "local").Get("machine", func() (string, error) { return rand.Text(), nil })
	if err := errors.Join(hostErr, err); err != nil {
		return "", err
	}
	markers, own := l.root.Join(store.MarkersDir), digest.Of([]string{host, cacheID})+".json"
	l.inUse.marker = markers.Join(prefix + own)
	if err := l.inUse.writeMarker(l.ctx, host); err != nil {
		return "", err
	}
	names, err := markers.List(l.ctx)
	for _, name := range names {
		// The file lock has ruled out a conflict on this machine, and two commands conflict only if one is gc.
		if strings.HasSuffix(name, own) || prefix != gcPrefix && !strings.HasPrefix(name, gcPrefix) {
			continue
		}
		other, _, err := store.Read[marker](l.ctx, markers.Join(name))
		if err != nil {
			return "", err
		}
		if left := time.Until(other.Until); left > 0 {
			return fmt.Sprintf("on %s; try again when it has ended, or in %s if it has already", other.Host, left.Round(time.Second)), nil
		}
	}
	return "", err
}

// writeMarker writes the marker, and schedules its renewal. The caller holds mu.
func (u *useLock) writeMarker(ctx context.Context, host string) error {
	until := time.Now().UTC().Add(markerLife) // by the wall clock, which keeps running while a machine sleeps
	err := store.Replace(ctx, u.marker, marker{Host: host, Until: until})
	if err == nil && (u.renew == nil || time.Now().Before(u.until)) {
		u.until = until
	}
	u.renew = time.AfterFunc(renewEvery, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.renew != nil && u.ctx.Err() == nil {
			// If this fails, gc stops at its next removal. A run is still protected by its live status.
			_ = u.writeMarker(u.ctx, host)
		}
	})
	return err
}

// release undoes acquire. It removes only gc's marker, since other processes on this machine may share any other. The caller holds mu.
func (u *useLock) release(ctx context.Context) (err error) {
	if ctx.Err() != nil { // a marker left by Ctrl-C would lock other machines out until it expires
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
	}
	if u.renew != nil {
		u.renew.Stop()
		if strings.HasPrefix(path.Base(u.marker.Key()), gcPrefix) {
			err = u.marker.Remove(ctx)
		}
	}
	if u.file != nil {
		err = errors.Join(err, u.file.Close())
	}
	u.file, u.renew = nil, nil
	return err
}
