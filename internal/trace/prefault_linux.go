package trace

import "golang.org/x/sys/unix"

// prefault takes a window's page faults all at once, which is cheaper. It is only a hint.
func prefault(window []byte) { _ = unix.Madvise(window, unix.MADV_POPULATE_WRITE) }
