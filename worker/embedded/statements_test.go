package embedded

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeptStatementsTakeNewArgumentsAndOutlastFailuresAndTheLimit(t *testing.T) {
	db := sql.OpenDB(connector(newPath(t)))
	db.SetMaxOpenConns(1)
	_, err := db.ExecContext(t.Context(), "CREATE TABLE t (n PRIMARY KEY)")
	require.NoError(t, err)
	for n := 1; n <= mostStatements+10; n++ {
		const insert = "INSERT INTO t VALUES (?)"
		_, err := db.ExecContext(t.Context(), insert, n)
		require.NoError(t, err)
		_, err = db.ExecContext(t.Context(), insert, n)
		require.ErrorContains(t, err, "UNIQUE")

		var count, constant int
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM (SELECT n FROM t LIMIT ?)", n/2).Scan(&count))
		require.NoError(t, db.QueryRowContext(t.Context(), fmt.Sprint("SELECT ", n)).Scan(&constant))
		require.Equal(t, []int{n / 2, n}, []int{count, constant})
	}
	require.NoError(t, db.Close())
}
