package embedded

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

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

// openDatabase makes the file ready for the server, and returns the settings for the server's SQLite plugin.
func openDatabase(ctx context.Context, path string, logger *zap.Logger) (*config.SQL, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := prepareFile(ctx, path, logger); err != nil {
		return nil, err
	}
	database := &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: escape(path),
		ConnectAttributes: map[string]string{
			"mode":         "rw",
			"busy_timeout": "10000",
			"journal_mode": "wal",
			"synchronous":  "normal",
			// The plugin reuses one connection for equal settings, even after the file was replaced.
			// SQLite ignores this unknown pragma, which gives each start a connection of its own.
			"nightlab_start": "x" + rand.Text(),
		},
	}
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return nil, err
	}
	ns.Detail.Config.Retention = durationpb.New(retention)
	return database, sqliteschema.CreateNamespaces(database, ns)
}

// releaseDatabase moves the write-ahead log into the main file, and drops the locks on it.
// It stands in for closing the connection, which the plugin keeps until the process ends.
func releaseDatabase(database *config.SQL) error {
	db, err := serversql.NewSQLAdminDB(sqlplugin.DbKindMain, database, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	return errors.Join(db.Exec("PRAGMA journal_mode = delete; PRAGMA query_only = on; PRAGMA shrink_memory"), db.Close())
}

// prepareFile keeps the file if the server can use it, and otherwise replaces it with empty tables.
func prepareFile(ctx context.Context, path string, logger *zap.Logger) error {
	tables, err := fs.ReadFile(schema.Assets(), schemaAsset)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		err := withFile(path, func(db *sql.DB) error { return verify(ctx, db, tables) })
		if !errors.Is(err, errUnusable) && !isCorruption(err) {
			return err
		}
		logger.Debug("replacing the workflow database", zap.String("path", path), zap.Error(err))
	}
	// The main file goes first: without it, whatever a crash leaves of the others is never read.
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// SQLite would make the file readable by all. Its side files copy this mode.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return withFile(path, func(db *sql.DB) error {
		// Nothing is synced, since a new file that a crash damages is only made again.
		_, err := db.ExecContext(ctx, fmt.Sprintf(`PRAGMA synchronous = off;
			BEGIN; %s; PRAGMA user_version = %d; COMMIT; PRAGMA journal_mode = wal`, tables, fingerprint(tables)))
		return err
	})
}

func withFile(path string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+escape(path)+"?_pragma=busy_timeout=10000")
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// escape makes a path safe to put in a file: URI.
func escape(path string) string { return (&url.URL{Path: path}).EscapedPath() }

func verify(ctx context.Context, db *sql.DB, tables []byte) error {
	var stored int32
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&stored); err != nil {
		return err
	}
	if stored != fingerprint(tables) {
		return errUnusable
	}
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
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

// isCorruption tells a damaged file from errors that a new file would not fix, such as a full disk.
func isCorruption(err error) bool {
	const primaryCode = 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains([]int{sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}, failure.Code()&primaryCode)
}
