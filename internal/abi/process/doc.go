// Package process is how the C interface behaves in its host's process: errors,
// reports, forks and signals.
package process

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
import "C"
