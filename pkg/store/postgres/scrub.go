package postgres

import (
	"context"
	"fmt"
)

// KeepNoSamples ends the migrations of a store that is scrubbed. Without it the planner's statistics would hold some of
// its texts, in a table that Scrub cannot rewrite.
const KeepNoSamples = `;
DO $$ DECLARE c record; BEGIN
	FOR c IN SELECT attrelid::regclass AS relation, attname FROM pg_attribute JOIN pg_class ON oid = attrelid
		LEFT JOIN pg_index ON indexrelid = attrelid
		WHERE relnamespace = current_schema()::regnamespace AND atttypid IN ('text'::regtype, 'bytea'::regtype)
			AND (relkind = 'r' OR indkey[attnum - 1] = 0)
	LOOP
		EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', c.relation, c.attname);
	END LOOP;
END $$`

// awaitReaders ends when no transaction can see what has been deleted so far. A rewrite would copy that along for them.
const awaitReaders = `DO $$ DECLARE deleted xid = pg_current_xact_id()::xid; BEGIN
	COMMIT;
	WHILE EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND age(backend_xmin) > age(deleted))
	LOOP
		PERFORM pg_sleep(0.02);
		COMMIT;
	END LOOP;
END $$`

// Scrub rewrites the store's tables. It cannot reach the server's log, its replicas or its backups.
func (s *Store) Scrub(ctx context.Context) error {
	return s.use(ctx, beginRead, func() error {
		defer s.disconnect() // Its timeouts are changed.
		var tables string
		err := s.conn.pgx.QueryRow(ctx,
			"SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables WHERE schemaname = current_schema()",
		).Scan(&tables)
		for _, statement := range []string{
			"ROLLBACK", "SET lock_timeout = '30s'; SET statement_timeout = '30s'", awaitReaders,
			"RESET statement_timeout", "VACUUM FULL " + tables,
		} {
			if err == nil {
				_, err = s.conn.pgx.Exec(ctx, statement)
			}
		}
		if err != nil {
			return fmt.Errorf("it is erased, but the server's files may still hold the text; run this again: %w", err)
		}
		return nil
	})
}
