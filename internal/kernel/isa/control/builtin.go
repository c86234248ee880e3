package control

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/printf"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// builtin is a system call of the PTX ABI.
type builtin struct {
	argBytes, resultBytes int
	run                   func(w *simt.Warp, lane int, args []byte) uint64
}

var builtins = map[string]builtin{
	"vprintf":      {16, 4, devicePrintf},
	"malloc":       {8, 8, deviceMalloc},
	"free":         {8, 0, deviceFree},
	"__assertfail": {36, 0, printAssertion},
}

func emitBuiltin(d *decode.Decoder, site *simt.CallSite, name string) {
	b := builtins[name]
	if results := site.Results.Size(); site.Args.Size() != b.argBytes || results != 0 && results != b.resultBytes {
		d.Refuse("%s takes %d bytes of arguments and returns %d", name, b.argBytes, b.resultBytes)
	}
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			var result [8]byte
			binary.LittleEndian.PutUint64(result[:], b.run(w, lane, site.Args.Read(w, lane)))
			site.Results.Write(w, lane, result[:])
		}
		if name == "__assertfail" {
			a := readAssertion(w, m.First(), site.Args.Read(w, m.First()))
			w.Fail(m.First(), driver.ErrAssert, "assertion `%s` failed at %s:%d", a.text, a.file, a.line)
		}
	})
}

// devicePrintf returns the number of arguments, or -1 if there is no format.
func devicePrintf(w *simt.Warp, lane int, args []byte) uint64 {
	format := binary.LittleEndian.Uint64(args)
	if format == 0 {
		return math.MaxUint64
	}
	text, taken := printf.Format(laneMemory{w, lane}, format, binary.LittleEndian.Uint64(args[8:]))
	w.Print([]byte(text))
	return taken
}

// laneMemory is a [printf.Memory] that reads one lane's generic addresses.
type laneMemory struct {
	w    *simt.Warp
	lane int
}

func (m laneMemory) Value(address, size uint64) uint64 {
	return raw.Read(raw.AddressOf(m.w.Bytes(m.lane, space.Generic, address, size, size, access.Read)), int(size))
}

func (m laneMemory) String(address uint64, limit int) string {
	var text []byte
	for ; address != 0 && len(text) < limit; address++ {
		c := m.w.Bytes(m.lane, space.Generic, address, 1, 1, access.Read)[0]
		if c == 0 {
			break
		}
		text = append(text, c)
	}
	return string(text)
}

type assertion struct {
	text, file, function string
	line                 uint32
}

func readAssertion(w *simt.Warp, lane int, args []byte) assertion {
	text := func(offset int) string {
		return laneMemory{w, lane}.String(binary.LittleEndian.Uint64(args[offset:]), printf.MaxStringBytes)
	}
	return assertion{text: text(0), file: text(8), line: binary.LittleEndian.Uint32(args[16:]), function: text(20)}
}

// printAssertion prints what the driver does, which tests of programs look for.
func printAssertion(w *simt.Warp, lane int, args []byte) uint64 {
	a, b, t := readAssertion(w, lane, args), w.Block().ID(), w.Thread(lane)
	w.PrintError(fmt.Appendf(nil, "%s:%d: %s: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `%s` failed.\n",
		a.file, a.line, a.function, b.X, b.Y, b.Z, t.X, t.Y, t.Z, a.text))
	return 0
}

func deviceMalloc(w *simt.Warp, _ int, args []byte) uint64 {
	return w.Checker.Malloc(binary.LittleEndian.Uint64(args))
}

func deviceFree(w *simt.Warp, lane int, args []byte) uint64 {
	if address := binary.LittleEndian.Uint64(args); address != 0 {
		if err := w.Checker.Free(address); err != nil {
			w.Fail(lane, driver.ErrIllegalAddress, "free(%#x): %v", address, err)
		}
	}
	return 0
}
