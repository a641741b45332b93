package embedded

import (
	"context"
	"database/sql/driver"
	"errors"
	"net/url"
	"strings"

	"modernc.org/sqlite"
)

// An exclusive lock spares each transaction its file locks; a server that has just stopped may hold it a
// moment longer. The switch to WAL is not synced, since a new file that a crash damages is only made again.
const pragmas = `PRAGMA busy_timeout = 10000; PRAGMA locking_mode = exclusive;
	PRAGMA synchronous = off; PRAGMA journal_mode = wal; PRAGMA synchronous = normal`

// The server has about a hundred statements, and variants of some for each number of rows.
const mostStatements = 1000

// connector opens the file at an absolute path.
type connector string

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (path connector) Connect(ctx context.Context) (driver.Conn, error) {
	address := url.URL{Scheme: "file", Path: string(path), RawQuery: "_time_format=sqlite"}
	opened, err := path.Driver().Open(address.String())
	if err != nil {
		return nil, err
	}
	c := &preparedConn{sqliteConn: opened.(sqliteConn), statements: map[string]statement{}}
	if _, err := c.sqliteConn.ExecContext(ctx, pragmas, nil); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparedConn keeps its statements, which take as long to parse as to run. That is safe
// because the server reads all of a query's rows before it sends another.
//
// Statements are too brief to be worth interrupting, which takes a goroutine each.
type preparedConn struct {
	sqliteConn
	statements map[string]statement
}

func (c *preparedConn) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	prepared, err := c.prepared(query)
	if err != nil {
		return nil, err
	}
	return prepared.ExecContext(context.Background(), args)
}

func (c *preparedConn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	prepared, err := c.prepared(query)
	if err != nil {
		return nil, err
	}
	return prepared.QueryContext(context.Background(), args)
}

func (c *preparedConn) prepared(query string) (statement, error) {
	if known, ok := c.statements[query]; ok {
		return known, nil
	}
	if len(c.statements) == mostStatements {
		if err := c.forget(); err != nil {
			return nil, err
		}
	}
	// SQLite plans a statement again for each value of a bare limit.
	made, err := c.Prepare(strings.ReplaceAll(query, "LIMIT ?", "LIMIT +?"))
	if err != nil {
		return nil, err
	}
	c.statements[query] = made.(statement)
	return c.statements[query], nil
}

func (c *preparedConn) forget() (err error) {
	for _, prepared := range c.statements {
		err = errors.Join(err, prepared.Close())
	}
	clear(c.statements)
	return err
}

func (c *preparedConn) Close() error { return errors.Join(c.forget(), c.sqliteConn.Close()) }
