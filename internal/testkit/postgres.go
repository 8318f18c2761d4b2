package testkit

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// PostgresPassword is that of every role on a test's server.
const PostgresPassword = "pg-classified"

// suiteVariable has the address of the server on which a whole suite keeps its stores.
const suiteVariable = "DRAWBRIDGE_TEST_SUITE_SERVER"

// A Postgres is a real server of the test's own, on loopback.
type Postgres struct {
	// Address is its host and port, and Folder has its data.
	Address, Folder string

	t       testing.TB
	options []string
	running *exec.Cmd
}

// StartPostgres runs a new server until the test ends. Its superuser is admin, and options go to its command line.
func StartPostgres(t testing.TB, options ...string) *Postgres {
	t.Helper()
	HeavyVariable(t, "POSTGRES_FOLDER", "the folder of PostgreSQL's programs")
	top := t.TempDir()
	p := &Postgres{t: t, Address: FreeAddress(t), Folder: filepath.Join(top, "data"), options: options}
	password := filepath.Join(top, "password")
	Check(t, os.WriteFile(password, []byte(PostgresPassword), 0o600))
	output, err := p.command("initdb", "--username=admin", "--pwfile="+password, "--auth=scram-sha-256",
		"--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	t.Cleanup(p.Kill)
	p.Start()
	return p
}

// command returns the command line of one of the server's programs, which refuse to run as root.
func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	argv := []string{filepath.Join(os.Getenv("POSTGRES_FOLDER"), program), "-D", p.Folder}
	if os.Geteuid() == 0 {
		argv = append(Unshare(p.t, "--map-user=65534", "--map-group=65534"), argv...)
	}
	return exec.Command(argv[0], append(argv[1:], args...)...)
}

// Start starts the server, and returns when it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	_, port, _ := net.SplitHostPort(p.Address)
	p.running = p.command("postgres", append([]string{"-p", port, "-k", "", "-N", "200"}, p.options...)...)
	Check(p.t, p.running.Start())
	Eventually(p.t, "PostgreSQL", func() bool { return psql(p.URL("admin", "postgres"), "SELECT").Run() == nil })
}

// Kill ends all of the server's processes with no warning.
func (p *Postgres) Kill() {
	if p.running == nil {
		return
	}
	workers := Descendants(p.running.Process.Pid)
	Check(p.t, p.running.Process.Kill())
	for _, worker := range workers {
		_ = worker.Kill() // It may have ended already.
	}
	_ = p.running.Wait() // It reports the kill.
	AllEnd(p.t, workers)
	p.running = nil
}

// URL returns the STORE_URL of a role in a database.
func (p *Postgres) URL(role, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", role, PostgresPassword, p.Address, database)
}

// SQL runs statements as the superuser, and returns what they select.
func (p *Postgres) SQL(database string, statements ...string) string {
	p.t.Helper()
	return runSQL(p.t, p.URL("admin", database), statements...)
}

func psql(url string, statements ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(os.Getenv("POSTGRES_FOLDER"), "psql"), url, "-XAtq", "-v", "ON_ERROR_STOP=1")
	for _, statement := range statements {
		cmd.Args = append(cmd.Args, "-c", statement)
	}
	return cmd
}

func runSQL(t testing.TB, url string, statements ...string) string {
	t.Helper()
	output, err := psql(url, statements...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", statements, err, output)
	}
	return strings.TrimSpace(string(output))
}

// RunSuiteOnPostgres runs all of the package's other tests again, with their stores on a server.
func RunSuiteOnPostgres(t *testing.T) {
	t.Helper()
	self, err := os.Executable()
	Check(t, err)
	suite := exec.Command(self, "-test.skip", t.Name())
	suite.Env = append(os.Environ(), suiteVariable+"="+StartPostgres(t, "-F").URL("admin", ""))
	if output, err := suite.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// NewStoreURL returns an empty database under RunSuiteOnPostgres, and otherwise "", which stands for SQLite.
func NewStoreURL(t testing.TB) string {
	t.Helper()
	server, database := os.Getenv(suiteVariable), "test_"+strings.ToLower(rand.Text())
	if server == "" {
		return ""
	}
	runSQL(t, server+"postgres", "CREATE DATABASE "+database)
	return server + database
}

// OnlyOnSQLite skips a test of a store's files under RunSuiteOnPostgres.
func OnlyOnSQLite(t testing.TB) {
	t.Helper()
	if os.Getenv(suiteVariable) != "" {
		t.Skip("this test is of SQLite's files")
	}
}

// Stored returns all that is in the files of the state folder, and in those of the world's database if it has one.
func (w *World) Stored() string {
	w.T.Helper()
	stored := fmt.Sprint(w.Snapshot(w.State()))
	if w.StoreURL == "" {
		return stored
	}
	const folder = `SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database
		WHERE datname = current_database()`
	return stored + fmt.Sprint(w.Snapshot(runSQL(w.T, w.StoreURL, "CHECKPOINT", folder)))
}
