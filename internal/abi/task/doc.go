// Package task runs the tasks of lowered programs, and exports MLIR's async functions.
package task

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
import "C"
