package embedded

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/headers"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	serversql "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	sqliteschema "go.temporal.io/server/schema/sqlite"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/durationpb"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	schemaAsset = "sqlite/v3/temporal/schema.sql"
	// retention keeps finished workflows for as long as an experiment might be resumed.
	retention = 365 * 24 * time.Hour
)

var errUnusable = errors.New("the file is damaged, unfinished or from another server version")

// Remove deletes a stopped server's file and its side files. Missing files are not an error.
func Remove(path string) error {
	// The main file goes first: without it, what a crash leaves of the others is never read.
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// database is the server's open SQLite file.
type database struct {
	config *config.SQL
	pool   *sqlx.DB
}

// openDatabase opens the file, replacing it if the server could not use it.
func openDatabase(ctx context.Context, path string, logger *zap.Logger) (*database, error) {
	tables, err := fs.ReadFile(schema.Assets(), schemaAsset)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		db, err := connect(path, func(db *database) error { return db.verify(ctx, tables) })
		if !errors.Is(err, errUnusable) && !isCorruption(err) {
			return db, err
		}
		logger.Debug("replacing the workflow database", zap.String("path", path), zap.Error(err))
	}
	if err := Remove(path); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all. Its side files copy this mode.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	return connect(path, func(db *database) error { return db.create(ctx, tables) })
}

// connect opens the connection that the server will use, and closes it again if prepare fails.
func connect(path string, prepare func(*database) error) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	cfg := &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: ":memory:",
		// The plugin hands out one pool for equal settings, for ever. SQLite ignores this
		// one, which keeps a later start from getting a closed pool.
		ConnectAttributes: map[string]string{"nightlab_start": "x" + rand.Text()},
	}
	handle, err := serversql.NewSQLDB(sqlplugin.DbKindMain, cfg, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return nil, err
	}
	// The plugin takes no driver, and neither closes its pool nor exposes it. Its own connection gives way to ours.
	db := &database{config: cfg, pool: (*sqlx.DB)(reflect.ValueOf(handle).Elem().FieldByName("db").UnsafePointer())}
	if err := db.close(); err != nil {
		return nil, err
	}
	db.pool.DB = sql.OpenDB(connector(path))
	db.pool.SetMaxOpenConns(1)
	if err := prepare(db); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

func (db *database) close() error { return db.pool.Close() }

// create fills an empty file. The fingerprint goes in last, so verify rejects what a crash left.
func (db *database) create(ctx context.Context, tables []byte) error {
	if _, err := db.pool.ExecContext(ctx, "BEGIN; "+string(tables)+"; COMMIT"); err != nil {
		return err
	}
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(retention)
	if err := sqliteschema.CreateNamespaces(db.config, ns); err != nil {
		return err
	}
	_, err = db.pool.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", fingerprint(tables)))
	return err
}

func (db *database) verify(ctx context.Context, tables []byte) error {
	var stored int32
	if err := db.pool.GetContext(ctx, &stored, "PRAGMA user_version"); err != nil {
		return err
	}
	if stored != fingerprint(tables) {
		return errUnusable
	}
	var verdict string
	if err := db.pool.GetContext(ctx, &verdict, "PRAGMA quick_check(1)"); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s", errUnusable, verdict)
	}
	return nil
}

// fingerprint covers the text of the schema, which can change while its version number does not.
func fingerprint(tables []byte) int32 {
	return int32(crc32.ChecksumIEEE(fmt.Appendln(slices.Clone(tables), headers.ServerVersion, clusterName, namespace, historyShards)))
}

// isCorruption tells a damaged file from trouble, such as a full disk, that a new file would not mend.
func isCorruption(err error) bool {
	const primaryCode = 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains([]int{sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}, failure.Code()&primaryCode)
}
