package testenv

import (
	"context"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// hangLimit is far above any program's time, including a cold Go build.
const hangLimit = 5 * time.Minute

// Exec prepares a program that is killed, with its children, if it hangs or outlives
// the test. A child left alive would hold the output open, and the test with it.
func Exec(tb testing.TB, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(tb.Context(), hangLimit)
	tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}
