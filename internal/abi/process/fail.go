package process

// #include <stdio.h>
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/cuasync/cuasync/internal/trace"
)

// speaking keeps messages whole, and lets only the first fatal one out.
var speaking sync.Mutex

// Say prints a line after the program's output so far.
func Say(text string) {
	speaking.Lock()
	defer speaking.Unlock()
	sayLocked(text)
}

func sayLocked(text string) {
	C.fflush(nil)
	fmt.Fprintf(os.Stderr, "cuasync: %s\n", text)
}

// Fail reports an error that the C caller has no way to receive, and ends the
// program unless it has asked to go on.
func Fail(err error) {
	if !ContinuesOnError() {
		Fatal(err)
	}
	Keep(err)
	Say(err.Error())
}

// Fatal ends the program. It skips the exit handlers, which would wait for tasks
// that may never finish now.
func Fatal(err error) {
	speaking.Lock()
	sayLocked(err.Error())
	trace.Stop()
	syscall.Exit(1)
}

// Guard keeps a panic from unwinding into C. Each exported function defers it.
func Guard() {
	if p := recover(); p != nil {
		Fatal(fmt.Errorf("internal error: %v\n%s", p, debug.Stack()))
	}
}

//export goFail
func goFail(text *C.char, isFatal C.int) {
	err := errors.New(C.GoString(text))
	if isFatal != 0 {
		Fatal(err)
	}
	Fail(err)
}
