package postgres

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// ErrNotEmpty says that a store holds something already, so that another cannot be copied into it row by row.
var ErrNotEmpty = errors.New("the store on the server is not empty")

// A column is one that is stored, and not computed.
type column struct {
	name, dataType string
	isIdentity     bool
}

// CopyFrom fills an empty store with every row of a local one of the same kind, and then runs finish. It keeps all of
// that or nothing.
func (s *Store) CopyFrom(ctx context.Context, local store.Store, finish func(*store.Tx)) error {
	return s.Write(ctx, func(tx *store.Tx) error {
		tables := tablesOf(tx)
		for table := range tables {
			if table != "index_totals" && tx.Int("SELECT 1 FROM "+table+" LIMIT 1") != 0 {
				return ErrNotEmpty
			}
		}
		tx.Exec("DELETE FROM index_totals")
		err := local.Read(ctx, func(from *store.Tx) error {
			for table, columns := range tables {
				// What the triggers would do has been done to the local rows.
				if tx.Change("ALTER TABLE " + table + " DISABLE TRIGGER USER"); tx.Failed() {
					return nil
				}
				if err := s.copyTable(ctx, from, table, columns); err != nil {
					return s.explain(err)
				}
				tx.Exec("ALTER TABLE " + table + " ENABLE TRIGGER USER")
				tx.Exec("ANALYZE " + table)
				for _, c := range slices.DeleteFunc(columns, func(c column) bool { return !c.isIdentity }) {
					tx.Exec("SELECT setval(pg_get_serial_sequence(?, ?), max("+c.name+")) FROM "+table, table, c.name)
				}
			}
			return nil
		})
		finish(tx)
		return err
	})
}

// tablesOf returns the columns of each table that a local store has too.
func tablesOf(tx *store.Tx) map[string][]column {
	const query = `SELECT table_name::text, column_name::text, data_type::text, is_identity = 'YES'
		FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
		WHERE table_schema = current_schema() AND table_type = 'BASE TABLE' AND is_generated = 'NEVER'
			AND table_name NOT IN ('store', 'writers')`
	tables := map[string][]column{}
	for row := range tx.Rows(query) {
		var table string
		var c column
		row(&table, &c.name, &c.dataType, &c.isIdentity)
		tables[table] = append(tables[table], c)
	}
	return tables
}

// copyTable streams a local table to the server.
func (s *Store) copyTable(ctx context.Context, from *store.Tx, table string, columns []column) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	next, stop := iter.Pull(func(yield func([]any) bool) {
		for row := range from.Rows("SELECT " + strings.Join(names, ", ") + " FROM " + table) {
			values, targets := make([]any, len(columns)), make([]any, len(columns))
			for i := range values {
				targets[i] = &values[i]
			}
			row(targets...)
			for i, c := range columns {
				if values[i] = encode(values[i]); c.dataType == "boolean" {
					values[i] = values[i] != int64(0)
				}
			}
			if !yield(values) {
				return
			}
		}
	})
	defer stop()
	_, err := s.conn.pgx.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		values, _ := next()
		return values, nil
	}))
	return err
}
