package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// sessionSettings are applied to each connection.
var sessionSettings = map[string]string{
	"application_name": "drawbridge",
	// This is shorter than answerTimeout, so that a long wait for the lock is told from a server that is silent.
	"lock_timeout": "2s",
	// A writer whose machine has gone to sleep must not keep the others out.
	"idle_in_transaction_session_timeout": "25s",
	// Plans are kept, and one that was made while a table was empty would otherwise go on reading all of it.
	"enable_seqscan": "off", "enable_hashjoin": "off", "enable_mergejoin": "off", "jit": "off",
	"plan_cache_mode": "force_generic_plan",
}

// errBadAddress has no detail, since that could show the password.
var errBadAddress = errors.New("STORE_URL is not an address such as postgres://name@host/database, or a file that " +
	"it names cannot be read. In a password, write @ as %40, / as %2F, # as %23 and % as %25")

// parseAddress returns the settings in a STORE_URL. It refuses any with which a server on another machine could go
// unverified.
func parseAddress(address string) (*pgx.ConnConfig, error) {
	parsed, err := url.Parse(address)
	// With an @ after the host, part of a password would be taken for the host, and shown in errors.
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" || parsed.Fragment != "" ||
		strings.Contains(parsed.EscapedPath(), "@") || parsed.User == nil && strings.Contains(parsed.RawQuery, "@") {
		return nil, errBadAddress
	}
	config, err := pgx.ParseConfig(address)
	if query := parsed.Query(); err == nil && unverifiedHost(config) != "" && !query.Has("sslmode") {
		query.Set("sslmode", "verify-full")
		parsed.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
		config, err = pgx.ParseConfig(parsed.String())
	}
	if err != nil {
		return nil, errBadAddress
	}
	if host := unverifiedHost(config); host != "" {
		return nil, fmt.Errorf("%s is another machine, so STORE_URL needs sslmode=verify-full; "+
			"sslrootcert=FILE names an authority of your own", host)
	}
	maps.Copy(config.RuntimeParams, sessionSettings)
	return config, nil
}

// unverifiedHost returns a host on another machine that would be used without verified TLS, or "".
func unverifiedHost(config *pgx.ConnConfig) string {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, way := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		network, _ := pgconn.NetworkAddress(way.Host, way.Port)
		isHere := network == "unix" || policy.IsLoopback(way.Host)
		if !isHere && (way.TLSConfig == nil || way.TLSConfig.InsecureSkipVerify) {
			return way.Host
		}
	}
	return ""
}

// connect returns a new connection, with the store made or brought up to date.
func (s *Store) connect(ctx context.Context) (*conn, error) {
	config, err := parseAddress(s.address)
	if err != nil {
		return nil, err
	}
	name := "drawbridge_" + s.schema.Name
	if s.schema.IsPersonal {
		owner := sha256.Sum256([]byte(config.User + "\x00" + strings.ToLower(s.person)))
		name += fmt.Sprintf("_%x", owner[:8])
	}
	config.RuntimeParams["search_path"] = name
	connecting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	opened, err := pgx.ConnectConfig(connecting, config)
	if err != nil {
		return nil, s.explain(err)
	}
	c := &conn{pgx: opened, translated: map[string]string{}}
	if err := s.migrate(ctx, opened, name); err != nil {
		c.close()
		return nil, s.explain(err)
	}
	return c, nil
}

// These are PostgreSQL's codes for errors.
const (
	codeLockTimeout    = "55P03"
	codeUndefinedTable = "42P01"
)

// codeOf returns the server's code for an error, or "" if the error is not the server's.
func codeOf(err error) string {
	if failure, is := errors.AsType[*pgconn.PgError](err); is {
		return failure.Code
	}
	return ""
}

// isRefusal reports whether the server has answered that a statement failed, and so has kept nothing of its
// transaction.
func isRefusal(err error) bool {
	failure, is := errors.AsType[*pgconn.PgError](err)
	return is && failure.SeverityUnlocalized == "ERROR"
}

// explain returns an error that says what to do, or nil for nil. It does not wrap the cause, whose own deadline would
// pass for the caller's.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	server := "the PostgreSQL server"
	if config, err := parseAddress(s.address); err == nil {
		server += " at " + net.JoinHostPort(config.Host, fmt.Sprint(config.Port))
	}
	// The classes 08 and 57 are those of a server that is stopping or starting.
	failure, isAnswer := errors.AsType[*pgconn.PgError](err)
	if isAnswer && !strings.HasPrefix(failure.Code, "08") && !strings.HasPrefix(failure.Code, "57") {
		return fmt.Errorf("nothing was done, because %s refused: %s", server, failure.Message)
	}
	return fmt.Errorf("nothing was done, because %s cannot be reached; calls work again once it can (%s)",
		server, strings.Join(strings.Fields(err.Error()), " "))
}
