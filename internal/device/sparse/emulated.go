package sparse

import (
	"runtime"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// emulated is the [sparse.Library] of the emulator.
type emulated struct {
	emulator sparse.Emulator
	memory   driver.Memory
}

func (*emulated) Open(bool) error { return nil }
func (*emulated) Close()          {}

func (*emulated) BufferSizes(*sparse.Operation) ([3]uint64, error) {
	return [3]uint64{sparse.WorkspaceBytes, sparse.WorkspaceBytes, sparse.WorkspaceBytes}, nil
}

func (e *emulated) Run(o *sparse.Operation, s driver.Stream) error { return e.emulator.RunSparse(o, s) }

func (e *emulated) NewProduct() sparse.Product { return &emulatedProduct{emulated: e} }

// emulatedProduct uses the program's buffers as cuSPARSE does, so that freeing one too
// early is reported. The first gets the number of entries, and the second the result.
type emulatedProduct struct {
	*emulated
	counter driver.Ptr
	counted bool // result.Entries is for the next Compute
	result  sparse.Matrix
}

func (p *emulatedProduct) Entries() int64 { return p.result.Entries }

func (p *emulatedProduct) Estimate(o *sparse.Operation, bytes uint64, _ driver.Stream) (uint64, error) {
	p.counter, p.counted = o.Workspace, false
	return sparse.WorkspaceBytes, checkRoom(o, bytes, sparse.WorkspaceBytes)
}

func checkRoom(o *sparse.Operation, bytes, needed uint64) error {
	if o.Workspace != 0 && bytes < needed {
		return driver.ErrInvalidValue.Errorf("its buffer has %d bytes, but needs %d", bytes, needed)
	}
	return nil
}

func (p *emulatedProduct) Compute(o *sparse.Operation, bytes uint64, s driver.Stream) (uint64, error) {
	if !p.counted || o.Workspace == 0 {
		if err := p.count(*o, s); err != nil {
			return 0, err
		}
	}
	// Each array starts at a multiple of 16 bytes.
	positions, columns, values := p.result.Arrays("")
	p.result.Major = o.Workspace
	p.result.Minor = p.result.Major + driver.Ptr((positions.Bytes+15)&^15)
	p.result.Values = p.result.Minor + driver.Ptr((columns.Bytes+15)&^15)
	needed := uint64(p.result.Values-o.Workspace) + values.Bytes
	if err := checkRoom(o, bytes, needed); err != nil || o.Workspace == 0 {
		return needed, err
	}
	into := *o
	into.C, into.Workspace, p.counted = p.result, p.counter, false
	return needed, p.Run(&into, s)
}

// count waits for the number of entries.
func (p *emulatedProduct) count(o sparse.Operation, s driver.Stream) error {
	o.Kind, o.Workspace, p.result = sparse.CountSpGEMM, p.counter, o.C
	if err := p.Run(&o, s); err != nil {
		return err
	}
	defer runtime.KeepAlive(p)
	if err := p.memory.Copy(driver.Ptr(unsafe.Pointer(&p.result.Entries)), p.counter, 8, s); err != nil {
		return err
	}
	p.counted = true
	return p.result.Check()
}

func (p *emulatedProduct) Copy(o *sparse.Operation, s driver.Stream) error {
	positions, columns, values := p.result.Arrays("C")
	for _, c := range [...]struct {
		to   driver.Ptr
		from sparse.Array
	}{{o.C.Major, positions}, {o.C.Minor, columns}, {o.C.Values, values}} {
		if c.to == 0 && c.from.Bytes > 0 {
			return driver.ErrInvalidValue.Errorf("%v are null; give C its arrays with gpu.set_csr_pointers first", c.from)
		}
		if err := p.memory.Copy(c.to, c.from.Address, c.from.Bytes, s); err != nil {
			return err
		}
	}
	return nil
}
