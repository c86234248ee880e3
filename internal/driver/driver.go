// Package driver is the interface that a back end implements. It mirrors the
// CUDA driver's objects and rules, and holds no policy: pools, caches and
// completion live in package device and those below it.
package driver

import "unsafe"

// Handles name a back end's objects. Zero is never a live object. On the NVIDIA
// back end they are the driver's own.
type (
	// Stream is a CUstream. Zero is the legacy default stream.
	Stream uintptr
	// Event is a CUevent.
	Event uintptr
	// Module is a CUmodule.
	Module uintptr
	// Function is a CUfunction.
	Function uintptr
	// Graph is a CUgraph.
	Graph uintptr
	// GraphExec is a CUgraphExec.
	GraphExec uintptr
)

// Ptr is an address in the unified address space: device memory, or host
// memory that the Go collector will neither move nor free during its use.
type Ptr uintptr

// Driver is an opened back end. It is safe for concurrent use.
type Driver interface {
	// Name is "cuda" or "emulator".
	Name() string
	// Version is the CUDA version, as 1000*major + 10*minor.
	Version() int
	// DeviceCount is at least 1.
	DeviceCount() int
	// Open returns the primary context of a device.
	Open(ordinal int) (Context, error)
}

// Shareable is a Driver that other code in the process can give work too.
type Shareable interface {
	// HasOtherUser reports whether there are signs of such code. It is cheap unless a
	// library has been loaded since the last call.
	HasOtherUser() bool
}

// Context is one device's context. Every method may be called from any
// goroutine, and leaves the calling thread's own context in place. Errors match
// a [Code] under errors.Is. After a sticky error every method that touches the
// device returns that error.
type Context interface {
	Streams
	Memory
	Kernels
	Graphs

	// GreatestPriority is the number of the most urgent stream priority: 0 or less.
	GreatestPriority() (int, error)
	// Info describes the device. The result must not be modified.
	Info() *Info
	// Synchronize blocks until all streams are idle, and flushes device printf.
	Synchronize() error
	// Close releases the context.
	Close() error
}

// The limits of an NVIDIA GPU's streams. NVIDIA documents only the second.
const (
	// HardwareQueueDepth is about how many unfinished launches, copies, records and
	// waits a stream holds before the call that adds one more blocks.
	HardwareQueueDepth = 1024
	// HardwareQueues is how many in-order queues a context's streams share by default.
	HardwareQueues = 8
)

// Streams orders work. Destroying a busy stream or event returns at once, and
// the work still completes.
type Streams interface {
	// CreateStream makes a stream that does not synchronize with the legacy one.
	CreateStream() (Stream, error)
	// CreatePriorityStream is CreateStream with a priority from 0, the default, down to
	// the most urgent, which is GreatestPriority.
	CreatePriorityStream(priority int) (Stream, error)
	DestroyStream(Stream) error
	// SynchronizeStream blocks, and flushes device printf.
	SynchronizeStream(Stream) error
	// QueryStream does not block, and does not flush device printf.
	QueryStream(Stream) (done bool, err error)
	// Capturing reports whether the stream records a graph, and disturbs no capture.
	Capturing(Stream) (bool, error)
	// WaitEvent orders later work after the event's current snapshot. The event
	// may belong to another context of the same driver.
	WaitEvent(Stream, Event) error

	CreateEvent(timing bool) (Event, error)
	DestroyEvent(Event) error
	RecordEvent(Event, Stream) error
	// SynchronizeEvent blocks, and flushes device printf.
	SynchronizeEvent(Event) error
	QueryEvent(Event) (done bool, err error)
	// Elapsed is the time between two completed timing events.
	Elapsed(start, end Event) (milliseconds float32, err error)
}

// MemoryKind says where an allocation lives.
type MemoryKind uint8

// The kinds of allocation.
const (
	DeviceMemory  MemoryKind = iota // cuMemAlloc
	PinnedMemory                    // cuMemHostAlloc, portable and mapped
	ManagedMemory                   // cuMemAllocManaged, attached globally
)

// Location says what kind of memory an address is in. The zero value is pageable
// host memory.
type Location struct {
	OnDevice bool // device or managed memory
	// PinnedBytes is how far a pinned or registered range goes on from the address.
	PinnedBytes uint64
}

// Memory allocates, registers, copies and fills.
type Memory interface {
	Alloc(kind MemoryKind, bytes uint64) (Ptr, error)
	// Free may or may not wait for work that uses the memory.
	Free(kind MemoryKind, p Ptr) error
	MemoryInfo() (free, total uint64, err error)
	// Register makes host memory reachable from every device.
	Register(p Ptr, bytes uint64) error
	Unregister(p Ptr) error
	Locate(p Ptr) Location
	// Copy is cuMemcpyAsync: the addresses decide the direction. With pageable host
	// memory it may block, and is done with that memory when it returns unless Info.ReachesPageable.
	Copy(dst, src Ptr, bytes uint64, s Stream) error
	// CopyRows is like Copy for several rows.
	CopyRows(r Rows, s Stream) error
	// Fill stores count elements of width 1, 2 or 4 bytes.
	Fill(dst Ptr, value uint32, width int, count uint64, s Stream) error
	// EncodeTensorMap is cuTensorMapEncodeTiled.
	EncodeTensorMap(dst *TensorMap, t *TensorTiling) error
}

// Kernels loads modules and launches their functions.
type Kernels interface {
	// LoadModule takes PTX text (a final NUL is optional), a fatbin or a cubin,
	// and keeps no reference to it. A negative optLevel is the driver's default.
	LoadModule(image []byte, optLevel int) (Module, error)
	UnloadModule(Module) error
	Function(m Module, name string) (Function, error)
	FunctionInfo(Function) (FunctionInfo, error)
	SetFunctionAttribute(f Function, a FunctionAttribute, value int) error
	// Occupancy is how many of a function's blocks one multiprocessor holds at a time.
	Occupancy(f Function, threads int, sharedBytes uint64) (blocks int, err error)
	Global(m Module, name string) (p Ptr, bytes uint64, err error)
	// Launch copies the arguments before it returns, and retains nothing of l.
	Launch(l *Launch, s Stream) error
}

// DirectLauncher is a Context that C code can launch on, and wait for, without entering Go.
type DirectLauncher interface {
	// DirectLaunch returns a C function and its first argument:
	//
	//	int launch(uintptr_t context, uintptr_t function, uintptr_t stream,
	//	           const uint32_t shape[7], void **params);
	//
	// The shape is the grid, the block and the dynamic shared bytes. The function
	// does what Launch does, and returns a Code.
	DirectLaunch() (launch unsafe.Pointer, context uintptr)
	// DirectSynchronize returns the like for SynchronizeStream, on a stream from CreateStream:
	//
	//	int synchronize(uintptr_t stream);
	DirectSynchronize() unsafe.Pointer
}

// PeerConnector is a Context whose copies to other devices pass through the host until
// it is told otherwise.
type PeerConnector interface {
	// ConnectPeer lets the context reach the memory of another, if the machine allows.
	ConnectPeer(peer Context) error
}

// Graphs records work once and replays it.
type Graphs interface {
	// BeginCapture starts a capture in relaxed mode, so that any thread may end it.
	BeginCapture(Stream) error
	EndCapture(Stream) (Graph, error)
	DestroyGraph(Graph) error
	Instantiate(Graph) (GraphExec, error)
	// UpdateGraph gives later launches of exec the parameters of g, which must
	// have the same topology.
	UpdateGraph(exec GraphExec, g Graph) error
	LaunchGraph(GraphExec, Stream) error
	DestroyGraphExec(GraphExec) error
}

// Dim is the extent of a grid, cluster or block.
type Dim struct{ X, Y, Z uint32 }

// Launch describes one kernel launch.
type Launch struct {
	Function    Function
	Grid, Block Dim
	Cluster     Dim // all zero for no cluster
	SharedBytes uint32
	Cooperative bool

	// The arguments come in one of two forms. Params, if not nil, is a C array
	// with a pointer to each argument. Otherwise Packed holds them all, laid out
	// as FunctionInfo.Params says.
	Params unsafe.Pointer
	Packed []byte
}

// Param is where one kernel parameter lies in the packed arguments.
type Param struct{ Offset, Size uint32 }

// FunctionInfo is what a launch is checked against.
type FunctionInfo struct {
	Params            []Param
	StaticSharedBytes int
	MaxThreads        int // per block
}

// FunctionAttribute is a settable CUfunction_attribute.
type FunctionAttribute int32

// The attributes that a launch may have to opt in to.
const (
	MaxDynamicSharedBytes  FunctionAttribute = 8
	NonPortableClusterSize FunctionAttribute = 14
)

// Info describes a device and its limits.
type Info struct {
	Name               string
	Major, Minor       int // compute capability
	Multiprocessors    int
	MemoryBytes        uint64
	MaxGrid, MaxBlock  Dim
	MaxThreads         int // per block
	SharedBytes        int // per block, without opting in
	SharedBytesOptedIn int
	// QueueDepth is how many unfinished operations a stream takes without blocking.
	QueueDepth int
	// ReachesPageable says that the device can use host memory that is not pinned, as on Grace Hopper.
	ReachesPageable bool

	// ChecksMemory says that the back end reports overruns and uses after a free,
	// and that Free leaves memory valid for the work submitted before it.
	ChecksMemory bool
}

// SM is the compute capability as in the name of a target: 90 for sm_90.
func (i *Info) SM() int { return 10*i.Major + i.Minor }
