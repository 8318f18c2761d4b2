package doctor

import (
	"os"
	"os/exec"
	"strconv"
)

func isolate(*exec.Cmd) {}

func killTree(p *os.Process) {
	_ = p.WithHandle(func(uintptr) { _ = exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(p.Pid)).Run() }) // the handle keeps the number its own
	_ = p.Kill()
}

func askToEnd(*os.Process) bool { return false }
