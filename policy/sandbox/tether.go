package sandbox

import (
	"os/exec"
	"runtime"
	"time"
)

// Tether starts an unfenced program, made with a context, that is to live no longer than that context or this process.
// When it has ended, what it started is killed, and the channel gives the result of its Wait.
func Tether(cmd *exec.Cmd) (ended <-chan error, err error) {
	const timeout = 3 * time.Second
	Isolate(cmd)
	dieWithParent(cmd)
	cmd.WaitDelay = timeout
	cmd.Cancel = func() error {
		if !AskToEnd(cmd.Process) {
			KillTree(cmd.Process)
		}
		return nil
	}
	started, waited := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread() // Linux takes this thread for the parent, so it must outlive the program.
		defer runtime.UnlockOSThread()
		release, err := StartOwned(cmd)
		started <- err
		if err != nil {
			return
		}
		err = cmd.Wait()
		KillTree(cmd.Process)
		release()
		waited <- err
		close(waited)
	}()
	return waited, <-started
}

// RunTethered is Tether for a caller that waits for the program.
func RunTethered(cmd *exec.Cmd) error {
	ended, err := Tether(cmd)
	if err != nil {
		return err
	}
	return <-ended
}
