package notebook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// indexRows holds the summaries of records, and in the same order the names of their
// files. They are separate slices so that the trials can be returned without a copy.
type indexRows struct {
	trials []Trial
	files  []string
}

// indexed lists an experiment's records. Only readers touch the index, and each
// first syncs it with the files, so no crash can leave it wrong.
func (l *Lab) indexed(name string, into decoding) (indexRows, error) {
	rows, err := l.readIndexFile(name, into)
	if isDamaged(err) {
		if err := os.Remove(l.indexPath()); err != nil {
			return indexRows{}, err
		}
		rows, err = l.readIndexFile(name, into)
	}
	if isOutOfSpace(err) { // the index only saves time, so one in memory will do
		return l.readIndex(":memory:", name, into)
	}
	return rows, err
}

// The name changes with the shape of Trial, so that an old index is never misread.
func (l *Lab) indexPath() string { return l.Local("index-4.db") }

// The index is never flushed to disk, so a power cut can leave holes, and SQLite does not notice one inside a value.
var errBadEntry = errors.New("the index is damaged")

func isDamaged(err error) bool {
	return errors.Is(err, errBadEntry) || hasCode(err, sqlitecodes.SQLITE_CORRUPT, sqlitecodes.SQLITE_NOTADB)
}

// isOutOfSpace includes SQLite's vaguer codes, which it gives for a quota and for a file that it cannot create.
func isOutOfSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		hasCode(err, sqlitecodes.SQLITE_FULL, sqlitecodes.SQLITE_IOERR, sqlitecodes.SQLITE_CANTOPEN)
}

func hasCode(err error, codes ...int) bool {
	const primaryCode = 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(codes, failure.Code()&primaryCode)
}

func (l *Lab) readIndexFile(name string, into decoding) (indexRows, error) {
	if err := os.MkdirAll(l.Local(), store.FolderMode); err != nil {
		return indexRows{}, err
	}
	source := url.URL{Scheme: "file", Path: l.indexPath(), RawQuery: "_pragma=busy_timeout(60000)&_pragma=synchronous(off)&_txlock=immediate"}
	return l.readIndex(source.String(), name, into)
}

func (l *Lab) readIndex(source, name string, into decoding) (rows indexRows, err error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return indexRows{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tx, err := db.Begin()
	if err != nil {
		return indexRows{}, err
	}
	defer func() { _ = tx.Rollback() }()
	index := index{ctx: l.ctx, tx: tx, experiment: name, into: into, dir: l.experimentDir(name).Join("trials")}
	if rows, err = index.sync(); err != nil {
		return indexRows{}, err
	}
	return rows, tx.Commit()
}

// index is one experiment's part of the SQLite index.
type index struct {
	ctx        context.Context
	tx         *sql.Tx
	experiment string
	dir        store.Path
	into       decoding
}

const schema = `
CREATE TABLE IF NOT EXISTS trials (experiment TEXT NOT NULL, file TEXT NOT NULL, trial BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS trials_by_file ON trials (experiment, file)`

// sync adds the files that the index lacks, drops those that are gone, and lists the rest.
func (x index) sync() (indexRows, error) {
	if _, err := x.tx.Exec(schema); err != nil {
		return indexRows{}, err
	}
	files, err := x.dir.List(x.ctx)
	if err != nil {
		return indexRows{}, err
	}
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Ext(file) != ".json" })
	rows := indexRows{trials: make([]Trial, len(files)), files: files}
	found, gone, err := x.fill(rows)
	if err != nil {
		return indexRows{}, err
	}
	for _, file := range gone {
		if _, err := x.tx.Exec(`DELETE FROM trials WHERE experiment = ? AND file = ?`, x.experiment, file); err != nil {
			return indexRows{}, err
		}
	}
	var missing []int
	for i := range files {
		if !found[i] {
			missing = append(missing, i)
		}
	}
	return rows, x.fetch(rows, missing)
}

// fetch reads the records at these positions in rows, few enough at a time to keep memory flat.
func (x index) fetch(rows indexRows, positions []int) error {
	for some := range slices.Chunk(positions, 512) {
		records, err := store.ReadEach[Trial](x.ctx, x.dir, lists.Map(some, func(i int) string { return rows.files[i] }))
		if err != nil {
			return err
		}
		for n, i := range some {
			if err := x.add(rows.files[i], &records[n], &rows.trials[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill decodes the trials that the index holds for the sorted files, and lists the entries whose files are gone.
func (x index) fill(rows indexRows) (found []bool, gone []string, err error) {
	cursor, err := x.tx.Query(`SELECT file, trial FROM trials WHERE experiment = ?`, x.experiment)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, cursor.Err(), cursor.Close()) }()
	found = make([]bool, len(rows.files))
	var file string
	var text sql.RawBytes
	for cursor.Next() {
		if err := cursor.Scan(&file, &text); err != nil {
			return nil, nil, err
		}
		i, exists := slices.BinarySearch(rows.files, file)
		if !exists {
			gone = append(gone, file)
			continue
		}
		found[i] = true
		if err := json.Unmarshal(text, x.into(&rows.trials[i]), bulk); err != nil {
			return nil, nil, fmt.Errorf("%w at %s: %w", errBadEntry, file, err)
		}
	}
	return found, gone, nil
}

func (x index) add(file string, record, trial *Trial) error {
	text, err := json.Marshal(record, bulk)
	if err != nil {
		return err
	}
	if _, err := x.tx.Exec(`INSERT INTO trials VALUES (?, ?, ?)`, x.experiment, file, text); err != nil {
		return err
	}
	return json.Unmarshal(text, x.into(trial), bulk)
}
