package gpu

// #include "gpu.h"
import "C"

import "github.com/cuasync/cuasync/internal/device"

// OnStream lets the sparse wrappers add work to a stream, and reports its error. The
// handle has been through gpu_stream.
func OnStream(h uint64, work func(*device.Stream) error) { onStream(C.gpu_handle(h), work) }
