package importers

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

// maxGrowth is how many times its own size a log may unpack to, in addition to maxFileBytes.
const maxGrowth = 500

// sizeLimit limits the bytes produced by unpacking a log and resolving its attachments.
type sizeLimit struct {
	left   uint64 // for the log
	sample uint64 // used by the current sample
}

func newSizeLimit(size int64) *sizeLimit {
	return &sizeLimit{left: maxFileBytes + maxGrowth*uint64(size)}
}

func (a *sizeLimit) consume(bytes uint64) error {
	if bytes > maxFileBytes-a.sample || bytes > a.left {
		return fmt.Errorf("it unpacks to over %d MiB for a sample, or over %d times the log's size; leave it out", maxFileBytes>>20, maxGrowth)
	}
	a.left, a.sample = a.left-bytes, a.sample+bytes
	return nil
}

var inspectArchiveReader = reader{
	recognizes: func(f *file) bool {
		isZip := strings.HasPrefix(f.head, "PK\x03\x04")
		return path.Ext(f.name) == ".eval" || isZip && (strings.Contains(f.head, "_journal/") || strings.Contains(f.head, "header.json"))
	},
	read: readInspectArchive,
}

// archive is read in memory. Its member names are only map keys, never file paths.
type archive struct {
	members map[string]*zip.File
	chunks  map[string][]string // the names of numbered members, by folder
	limit   *sizeLimit
}

func readInspectArchive(f *file, add func(trial)) (err error) {
	opened, size, err := f.open(f.name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	a, err := openArchive(opened, size)
	if err != nil {
		return err
	}
	header, err := a.header()
	if err != nil {
		return err
	}
	log, err := newInspectLog(f, header, a.limit)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.members)) {
		if !isArchivedSample(name) {
			continue
		}
		sample, err := a.sample(name)
		if err == nil {
			if err = log.addSample(sample, add); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
		if err != nil {
			f.fault(err)
		}
	}
	return log.finish()
}

func openArchive(content io.ReaderAt, size int64) (*archive, error) {
	zipped, err := zip.NewReader(content, size)
	if err != nil {
		return nil, fmt.Errorf("the Inspect log is cut short or damaged (%w); restore it, or wait until it is written", err)
	}
	zipped.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	a := &archive{members: map[string]*zip.File{}, chunks: map[string][]string{}, limit: newSizeLimit(size)}
	for _, member := range zipped.File {
		a.members[member.Name] = member // Inspect replaces a member by adding it again
	}
	for name := range a.members {
		if chunkStart(name) >= 0 {
			a.chunks[path.Dir(name)] = append(a.chunks[path.Dir(name)], name)
		}
	}
	return a, nil
}

// chunkStart is the index of the first item in a piece of a list, or -1 for any other member.
func chunkStart(name string) int {
	start, err := strconv.Atoi(strings.TrimSuffix(path.Base(name), ".json"))
	if err != nil {
		return -1
	}
	return start
}

func (a *archive) header() (gjson.Result, error) {
	for _, name := range []string{"header.json", "_journal/start.json"} { // a run that crashed has only the second
		if a.members[name] != nil {
			return a.document(name)
		}
	}
	return gjson.Result{}, errors.New("the archive has no header.json, so it is no Inspect log; move it away")
}

func (a *archive) document(name string) (gjson.Result, error) {
	text, err := a.unpack(a.members[name])
	if err == nil {
		text = strictJSON(text)
		err = validJSON(text)
	}
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", name, err)
	}
	return gjson.Parse(text), nil
}

// unpack can trust the stated size, since zip fails a member that exceeds it.
func (a *archive) unpack(member *zip.File) (string, error) {
	if err := a.limit.consume(member.UncompressedSize64); err != nil {
		return "", err
	}
	opened, err := member.Open()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	_, err = io.Copy(&text, opened)
	return text.String(), errors.Join(err, opened.Close())
}

const chunkedSample = "/sample.json"

// isArchivedSample holds for samples/ID_epoch_N.json, and samples/ID_epoch_N/sample.json. An id may have slashes.
func isArchivedSample(name string) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(name, chunkedSample), ".json")
	return strings.HasPrefix(name, "samples/") && strings.HasSuffix(strings.TrimRight(stem, "0123456789"), "_epoch_")
}

func (a *archive) sample(name string) (inspectSample, error) {
	a.limit.sample = 0
	document, err := a.document(name)
	sample := wholeSample(document)
	dir, chunked := strings.CutSuffix(name, chunkedSample)
	if err != nil || !chunked {
		return sample, err
	}
	messages, messagesErr := a.list(dir, "messages")
	events, eventsErr := a.list(dir, "events")
	attachments, attachmentsErr := a.list(dir, "attachments")
	sample.events, sample.attachments = events, map[string]gjson.Result{}
	for i, attachment := range attachments {
		sample.attachments[strconv.Itoa(i)] = attachment
	}
	// The list also holds the messages of side conversations.
	for _, span := range sample.fields["message_refs"].Array() {
		from, to := span.Get("0").Int(), span.Get("1").Int()
		if from < 0 || from > to || to > int64(len(messages)) {
			return sample, cmp.Or(messagesErr, fmt.Errorf("%s: some of its messages are missing; restore the file", name))
		}
		for _, message := range messages[from:to] {
			if err := a.limit.consume(uint64(len(message.Raw))); err != nil {
				return sample, fmt.Errorf("%s: %w", name, err)
			}
			sample.messages = append(sample.messages, message)
		}
	}
	return sample, cmp.Or(messagesErr, eventsErr, attachmentsErr)
}

// list joins the pieces of one of a chunked sample's lists.
func (a *archive) list(dir, kind string) (items []gjson.Result, err error) {
	names := a.chunks[path.Join(dir, kind)]
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(chunkStart(a), chunkStart(b)) })
	for _, name := range names {
		if chunkStart(name) != len(items) {
			return nil, fmt.Errorf("%s: the piece before it is missing; restore the file", name)
		}
		piece, err := a.document(name)
		if err != nil {
			return nil, err
		}
		items = append(items, piece.Array()...)
	}
	return items, nil
}
