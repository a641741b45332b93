package notebook

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"
)

// row is a record's summary, and the name of the file that holds the record.
type row struct {
	Trial
	file string
}

// indexed lists an experiment's records. Only readers touch the index, and each
// first brings it level with the files, so no crash can leave it wrong.
func (l *Lab) indexed(name string) ([]row, error) {
	path := l.indexPath()
	rows, err := l.readIndex(path, name)
	if !isDamaged(err) {
		return rows, err
	}
	if err := os.Remove(path); err != nil {
		return nil, err
	}
	return l.readIndex(path, name)
}

// The name changes with the shape of Trial, so that an old index is never misread.
func (l *Lab) indexPath() string { return l.Local("index-2.db") }

func isDamaged(err error) bool {
	var failure *sqlite.Error
	return errors.As(err, &failure) &&
		(failure.Code() == sqlitecodes.SQLITE_CORRUPT || failure.Code() == sqlitecodes.SQLITE_NOTADB)
}

func (l *Lab) readIndex(path, name string) (rows []row, err error) {
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(60000)&_pragma=synchronous(off)&_txlock=immediate"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tx, err := db.Begin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	index := index{tx: tx, experiment: name, dir: filepath.Join(l.experimentDir(name), "trials")}
	if rows, err = index.level(); err != nil {
		return nil, err
	}
	return rows, tx.Commit()
}

// index is one experiment's part of the SQLite index.
type index struct {
	tx         *sql.Tx
	experiment string
	dir        string
}

const schema = `
CREATE TABLE IF NOT EXISTS trials (experiment TEXT NOT NULL, file TEXT NOT NULL, trial BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS trials_by_file ON trials (experiment, file)`

// level adds the files that the index lacks, drops those that are gone, and lists the rest.
func (x index) level() ([]row, error) {
	if _, err := x.tx.Exec(schema); err != nil {
		return nil, err
	}
	files, err := list(x.dir)
	if err != nil {
		return nil, err
	}
	stored, err := x.rows(len(files))
	if err != nil {
		return nil, err
	}
	indexed := make(map[string]bool, len(files))
	for _, file := range files {
		indexed[file] = false
	}
	rows := stored[:0]
	for _, row := range stored {
		if _, exists := indexed[row.file]; exists {
			indexed[row.file] = true
			rows = append(rows, row)
		} else if _, err := x.tx.Exec(`DELETE FROM trials WHERE experiment = ? AND file = ?`, x.experiment, row.file); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		if indexed[file] || filepath.Ext(file) != ".json" {
			continue
		}
		added, err := x.add(file)
		if err != nil {
			return nil, err
		}
		rows = append(rows, added)
	}
	return rows, nil
}

func (x index) rows(expected int) (rows []row, err error) {
	cursor, err := x.tx.Query(`SELECT file, trial FROM trials WHERE experiment = ?`, x.experiment)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cursor.Err(), cursor.Close()) }()
	rows = make([]row, 0, expected)
	for cursor.Next() {
		var next row
		var text sql.RawBytes
		if err := cursor.Scan(&next.file, &text); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &next.Trial, bulk); err != nil {
			return nil, fmt.Errorf("index entry %s: %w", next.file, err)
		}
		rows = append(rows, next)
	}
	return rows, nil
}

func (x index) add(file string) (row, error) {
	trial, _, err := read[Trial](filepath.Join(x.dir, file))
	if err != nil {
		return row{}, err
	}
	text, err := json.Marshal(trial, bulk)
	if err != nil {
		return row{}, err
	}
	_, err = x.tx.Exec(`INSERT INTO trials VALUES (?, ?, ?)`, x.experiment, file, text)
	return row{Trial: trial, file: file}, err
}
