// Package process is how the C interface behaves in its host's process: it reports errors,
// answers SIGUSR1, stops a forked child, and finds out what the host's other threads are doing.
package process

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Dcrosscall2=boundary_enter_go
import "C"

import _ "github.com/cuasync/cuasync/internal/boundary" // defines boundary_enter_go
