package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// interrupted is a signal that should end the command once it has cleaned up.
type interrupted struct{ syscall.Signal }

func (i interrupted) Error() string { return i.String() }

// interruptibly runs work with a context that an interrupt, a hangup or a request to
// terminate cancels. The error is then an [interrupted], whatever work returned.
func interruptibly(ctx context.Context, work func(context.Context) error) error {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGTERM} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if s, ok := <-signals; ok {
			cancel(interrupted{s.(syscall.Signal)})
		}
		cancel(nil)
	}()
	err := work(ctx)
	signal.Stop(signals)
	close(signals)
	<-ctx.Done()
	if cause, ok := context.Cause(ctx).(interrupted); ok { //nolint:errorlint // it is never wrapped
		return cause
	}
	return err
}

// dieBy ends the command as the signal would have, which is how a shell learns that
// it should stop a loop. Go handles some signals itself, so those give a shell's status.
func dieBy(s syscall.Signal) {
	if s == syscall.SIGINT || s == syscall.SIGHUP || s == syscall.SIGTERM || s == syscall.SIGKILL {
		runtime.LockOSThread() // a signal to this thread arrives before the call returns
		_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), s)
	}
	os.Exit(128 + int(s))
}
