//go:build cgo

package gpu

import (
	"errors"
	"sync"

	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device/health"
)

// A mistake in a call is reported by that call. An asynchronous failure is reported
// by whatever first waits for the failed work: a synchronize, a token, or the drain
// at exit. Calls that only add work keep quiet about it, or the outcome of a program
// that takes it through a token would depend on timing.

// succeeded reports err, if there is one.
func succeeded(err error) bool {
	if err != nil {
		process.Fail(err)
	}
	return err == nil
}

// submitted is succeeded for a call that adds work to a stream.
func submitted(err error) {
	if err != nil && faultIn(err) == nil && !errors.Is(err, health.ErrDependency) {
		process.Fail(err)
	}
}

// awaited is succeeded for a wait. For a program that continues a fault is printed once,
// but each wait that meets it leaves it to be taken.
func awaited(err error) {
	if err != nil && (firstTelling(err) || !process.ContinuesOnError()) {
		process.Fail(err)
	} else if err != nil {
		process.Keep(err)
	}
}

// delivered prints the cause of a token's failure, for which a token has no room.
func delivered(err error) {
	if err == nil || errors.Is(err, object.ErrFailed) || isCured(err) {
		return
	}
	if process.Keep(err); firstTelling(err) {
		process.Say(err.Error())
	}
}

func faultIn(err error) *health.Fault {
	fault, _ := errors.AsType[*health.Fault](err)
	return fault
}

// told has the text of each asynchronous failure that has been printed.
var told sync.Map

func firstTelling(err error) bool {
	if fault := faultIn(err); fault != nil {
		err = fault
	}
	_, before := told.LoadOrStore(err.Error(), nil)
	return !before
}
