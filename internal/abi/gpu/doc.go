// Package gpu exports MLIR's CUDA wrappers, the mgpu functions. It holds handles and
// translation; the policy is in package device.
package gpu

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Dcrosscall2=boundary_enter_go
import "C"
