package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// postgresSuites returns the stores' rows on a local PostgreSQL with its default settings, beside SQLite.
func postgresSuites() []suite {
	both := func(name, program string, size int, rows []row) suite {
		for i := range rows {
			rows[i].target = 0
		}
		servers := []server{storeServer("PostgreSQL", program, size), storeServer("SQLite", program, size)}
		return suite{name: "PostgreSQL, " + name, servers: servers, rows: rows}
	}
	return []suite{
		both("10,000 tasks", "task-bridge", 10_000, taskRows(moveToPostgres)),
		both("a million observations", "memory-bridge", 500_000, memoryRows(moveToPostgres)),
	}
}

// moveToPostgres starts a server for the subject of that name, and moves its store there.
func moveToPostgres(s *subject) error {
	if s.name != "PostgreSQL" {
		return nil
	}
	data := filepath.Join(s.home, "postgres")
	if output, err := postgresProgram("initdb", "-D", data, "-U", "bench", "-E", "UTF8").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, output)
	}
	const port = "54329"
	running := postgresProgram("postgres", "-D", data, "-k", "", "-p", port)
	if err := running.Start(); err != nil {
		return err
	}
	s.others = append(s.others, running)
	for tries := 0; tries < 100 && postgresProgram("pg_isready", "-h", "127.0.0.1", "-p", port).Run() != nil; tries++ {
		time.Sleep(100 * time.Millisecond)
	}
	move := exec.Command("drawbridge", "store", "move", "postgres://bench@127.0.0.1:"+port+"/postgres")
	move.Env = []string{"HOME=" + s.home}
	if output, err := move.CombinedOutput(); err != nil {
		return fmt.Errorf("store move: %w: %s", err, output)
	}
	return nil
}

// postgresProgram returns the command for one of the server's programs, which refuse to run as root.
func postgresProgram(name string, args ...string) *exec.Cmd {
	program := filepath.Join(os.Getenv("POSTGRES_FOLDER"), name)
	if os.Geteuid() == 0 {
		return exec.Command("unshare", append([]string{"--map-user=65534", "--map-group=65534", program}, args...)...)
	}
	return exec.Command(program, args...)
}
