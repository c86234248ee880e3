package emu

import (
	"io"
	"sync"
)

// printBufferBytes is the size of the driver's printf buffer. The driver
// overwrites old output when it is full; the emulator flushes early.
const printBufferBytes = 1 << 20

// printBuffer holds device printf until one of the driver's flush points.
type printBuffer struct {
	output io.Writer

	mu   sync.Mutex
	text []byte
}

func (b *printBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	b.text = append(b.text, text...)
	full := len(b.text) >= printBufferBytes
	b.mu.Unlock()
	if full {
		b.flush()
	}
	return len(text), nil
}

func (b *printBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.text) > 0 {
		_, _ = b.output.Write(b.text) // as with the driver, a closed output fails no kernel
		b.text = b.text[:0]
	}
}
