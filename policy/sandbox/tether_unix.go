//go:build unix

package sandbox

import (
	"fmt"
	"os/exec"
)

// watchdogScript reads the number of a process group, and waits for the end of its input, which comes when this process
// ends in any way. It then asks the group to end, and kills what is left of it after three seconds.
const watchdogScript = `read -r group || exit
read -r _
kill -s TERM -- "-$group" || exit
for _ in 1 2 3; do sleep 1; kill -s 0 -- "-$group" || exit; done
kill -s KILL -- "-$group"`

// StartOwned starts an isolated command which, with all that it starts, is ended if this process ends first, even by
// SIGKILL. The caller calls release once they have ended. On a system with no /bin/sh it only starts the command.
func StartOwned(cmd *exec.Cmd) (release func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "drawbridge-watchdog")
	watchdog.Dir, watchdog.Env = "/", []string{"PATH=/usr/bin:/bin"}
	Isolate(watchdog) // so that a signal to this process's group does not end it too
	input, err := watchdog.StdinPipe()
	if err != nil || watchdog.Start() != nil {
		return func() {}, cmd.Start()
	}
	release = func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait() // it reports the kill, and closes input
	}
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	fmt.Fprintln(input, cmd.Process.Pid)
	return release, nil
}
