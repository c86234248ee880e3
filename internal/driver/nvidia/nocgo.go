//go:build !cgo || !linux

package nvidia

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
)

var errNoLoader = fmt.Errorf("%w: loading one needs Linux and a build with cgo", ErrNoDriver)

// Open returns [ErrNoDriver].
func Open() (driver.Driver, error) { return nil, errNoLoader }

// Wrap returns [ErrNoDriver].
func Wrap(uintptr) (driver.Context, int, error) { return nil, 0, errNoLoader }

// NoteEarlierUser does nothing.
func NoteEarlierUser() {}
