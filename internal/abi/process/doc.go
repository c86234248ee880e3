// Package process is how the C interface behaves in its host's process: errors,
// reports, forks and signals.
package process

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Dcrosscall2=boundary_enter_go
import "C"

import _ "github.com/cuasync/cuasync/internal/boundary" // defines boundary_enter_go
