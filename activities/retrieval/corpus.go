package retrieval

import (
	"context"
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// The most that a corpus may hold, counting only the kinds of file that are read.
const (
	MaxFileBytes   = 16 << 20
	MaxCorpusBytes = 256 << 20
	MaxPassages    = 250_000
)

// corpus gathers passages, and gives each an ID of its own.
type corpus struct {
	passages []Passage
	uses     map[string]int // of each ID
}

// A line may start a section, which takes far more memory than its text.
const maxFileLines = 1_000_000

type corpusFile struct {
	tier  int
	path  string
	entry filetree.Entry
}

func readCorpus(ctx context.Context, store *filetree.Store, tiers []Tier) ([]Passage, error) {
	files, err := listFiles(store, tiers)
	if err != nil {
		return nil, err
	}
	c := corpus{uses: map[string]int{}}
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		raw, err := store.Content(file.entry)
		if err == nil {
			err = c.add(file.tier, file.path, raw)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", file.path, err)
		}
	}
	if len(c.passages) == 0 {
		return nil, badinput.Errorf("the docs hold nothing to search; name a folder with Markdown, text, HTML or commented source files")
	}
	return c.passages, nil
}

// listFiles refuses a corpus that is too large before any of it is read.
func listFiles(store *filetree.Store, tiers []Tier) ([]corpusFile, error) {
	var files []corpusFile
	var total int64
	for i, tier := range tiers {
		if err := store.Fetch(tier.Files); err != nil {
			return nil, err
		}
		err := store.Walk(tier.Files, func(name string, entry filetree.Entry) (bool, error) {
			if entry.Kind != filetree.File || splitterFor(name) == nil {
				return true, nil
			}
			name = path.Join(tier.Name, name)
			if entry.Size > MaxFileBytes {
				return false, badinput.Errorf("%q is over %d MiB; split it, or leave it out of the docs", name, MaxFileBytes>>20)
			}
			if total += entry.Size; total > MaxCorpusBytes {
				return false, badinput.Errorf("the docs are over %d MiB; name smaller folders", MaxCorpusBytes>>20)
			}
			files = append(files, corpusFile{i, name, entry})
			return true, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (c *corpus) add(tier int, name string, raw []byte) error {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return err
	}
	text := lineEnds.Replace(string(decoded))
	if strings.ContainsRune(text, 0) {
		return nil // binary
	}
	if strings.Count(text, "\n") > maxFileLines {
		return badinput.Errorf("it has over %d lines; split it, or leave it out of the docs", maxFileLines)
	}
	for _, section := range splitterFor(name)(text) {
		for _, piece := range pieces(string(section.text)) {
			if len(c.passages) == MaxPassages {
				return badinput.Errorf("the docs make over %d passages; name smaller folders", MaxPassages)
			}
			c.passages = append(c.passages, Passage{c.newID(name, section.headings), tier, name, section.headings, piece})
		}
	}
	return nil
}

func (c *corpus) newID(name string, headings []string) string {
	id := name + "#"
	if len(headings) > 0 {
		id += slug(headings[len(headings)-1])
	}
	c.uses[id]++
	if c.uses[id] > 1 {
		return fmt.Sprintf("%s~%d", id, c.uses[id])
	}
	return id
}
