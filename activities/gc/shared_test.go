package gc

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/inventory"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func TestOtherCommandsAndGCKeepEachOtherOut(t *testing.T) {
	inBoth(t, func(t *testing.T, l testLab) {
		other, err := notebook.Open(t.Context(), l.Dir)
		if l.Bucket != nil {
			other, err = notebook.CreateIn(t.Context(), l.Location, t.TempDir())
		}
		require.NoError(t, err)
		inventory, err := inventory.Take(t.Context(), l.Lab, time.Now())
		require.NoError(t, err)
		_, err = other.Lock(t.Context(), "e")
		require.ErrorContains(t, err, "`nightlab gc` is at work")
		_, err = Job{}.Run(t.Context(), other)
		require.ErrorContains(t, err, "needs the lab to itself")
		require.NoError(t, inventory.Close())

		require.NoError(t, other.Hold())
		_, err = Job{}.Run(t.Context(), l.Lab)
		require.ErrorContains(t, err, "needs the lab to itself")
		require.NoError(t, other.Hold())
	})
}

func TestTheMarkerOfAKilledGCRunsOut(t *testing.T) {
	l := inBucket(t)
	require.NoError(t, l.Bucket.Put(t.Context(), "in-use/gc-dead.json", strings.NewReader(`{"host": "far", "until": "2999-01-01T00:00:00Z"}`)))
	require.ErrorContains(t, l.Hold(), "on far")
	require.NoError(t, l.Bucket.Put(t.Context(), "in-use/gc-dead.json", strings.NewReader(`{"host": "far", "until": "2001-01-01T00:00:00Z"}`)))
	require.NoError(t, l.Hold())
}

func TestABucketKeepsWhatIsYoungOrStillOpen(t *testing.T) {
	l := inBucket(t)
	e, stray := l.register(planOf(2)), l.tree("stray")
	done, open := l.work(e, "control", 1, "", l.tree("1"), l.tree("2")), l.work(e, "control", 2, "", l.tree("3"))
	journal, err := done.OpenJournal(1)
	require.NoError(t, err)
	late := l.tree("after the journal was stored whole")
	require.NoError(t, journal.Snapshot(late))
	require.NoError(t, journal.Close())
	l.score(done, day)
	require.NoError(t, l.Bucket.Put(t.Context(), "experiments/e/tallies/run/worker.json", strings.NewReader("{}")))
	count := func(dir string) (files int) {
		require.NoError(t, l.Bucket.Walk(t.Context(), dir, func(bucket.Object) error { files++; return nil }))
		return files
	}
	parts := func(slot *notebook.Slot) int {
		return count("experiments/e/work/" + slot.Key + "/ticket-1.jsonl.parts")
	}

	l.collect(Job{Grace: time.Hour})
	l.requireWhole(stray)
	require.Equal(t, []int{3, 1, 0}, []int{parts(done), parts(open), count("experiments/e/tallies")})

	l.collect(Job{})
	require.Error(t, l.extracts(stray))
	require.Equal(t, []int{1, 1}, []int{parts(done), parts(open)})
	conversation, err := done.Transcript(1)
	require.NoError(t, err)
	require.Equal(t, late, conversation.Snapshot)
	l.requireWhole(late, l.tree("stray"))
}

// engineWith is a Docker engine that holds the images for any lab. It sends the tags that are removed.
func engineWith(t *testing.T, images ...string) (removed chan string) {
	removed = make(chan string, len(images))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var held []map[string]any
		switch {
		case r.Method == http.MethodDelete:
			_, tag, _ := strings.Cut(path.Base(r.URL.Path), ":")
			removed <- tag
		case strings.HasSuffix(r.URL.Path, "/images/json"):
			var filters map[string]map[string]bool
			require.NoError(t, json.Unmarshal([]byte(r.FormValue("filters")), &filters))
			for repository := range filters["reference"] {
				for _, image := range images {
					held = append(held, map[string]any{"Id": "sha256:" + image, "RepoTags": []string{repository + ":work." + image}})
				}
			}
		case strings.HasSuffix(r.URL.Path, "/info"):
			require.NoError(t, json.NewEncoder(w).Encode(map[string]string{"OSType": "linux"}))
			return
		}
		require.NoError(t, json.NewEncoder(w).Encode(held))
	}))
	t.Cleanup(server.Close)
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	return removed
}

func TestImagesGoWithTheirSnapshots(t *testing.T) {
	removed, l := engineWith(t, "old", "new"), inFolder(t)
	e, stored := l.register(planOf(2)), map[string]filetree.ID{}
	for i, image := range []string{"new", "old"} {
		stored[image] = l.tree(image)
		l.memo("images", "sha256:"+image, stored[image])
		snapshot := l.folder(filetree.Entry{Name: "image", Kind: filetree.Link, Ref: "sha256:" + image})
		l.score(l.work(e, "control", i+1, "", snapshot), time.Duration(i)*9*day)
	}
	require.Equal(t, 1, l.collect(Job{OlderThan: new(day), DryRun: true}).Images)
	require.Empty(t, removed)
	require.Equal(t, 1, l.collect(Job{OlderThan: new(day)}).Images)
	require.Len(t, removed, 1)
	require.Equal(t, "work.old", <-removed)
	memo := notebook.MemoOf[filetree.ID](l.Lab, "images")
	require.Equal(t, []bool{false, true}, []bool{memo.Has("sha256:old"), memo.Has("sha256:new")})
	require.Error(t, l.extracts(stored["old"]))
	l.requireWhole(stored["new"])

	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/no")
	outcome := l.collect(everything)
	require.Equal(t, []string{"e/t/control/1"}, outcome.Trials)
	require.Contains(t, outcome.Warnings[0], "No Docker image was released")
}
