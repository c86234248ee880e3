// Package core holds what every call of the emulated driver needs: the emulator, the
// contexts, each thread's stack of them, and the helpers that check a call and store
// its results. It also has the calls on devices and contexts.
package core

// #cgo CFLAGS: -Dcrosscall2=boundary_enter_go
// #cgo LDFLAGS: -ldl
import "C"

import _ "github.com/cuasync/cuasync/internal/boundary" // defines boundary_enter_go

// result is a CUresult. cgo cannot export a function that names another package's type.
type result = int32
