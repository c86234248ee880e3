// Package lowered lets a Go program call functions that were lowered from MLIR.
//
// Importing it links the functions of libcuasync.so into the program, so do not link that
// library too. They run on the program's own Go runtime and on the devices of
// [cuda.DefaultRuntime], so lowered code and Go code share buffers, streams and tokens.
// It needs Linux and cgo, and any goroutine may use it.
//
// Compile the MLIR to an object in the folder of a package, which the Go tool then
// links because its name ends in .syso:
//
//	//go:generate cuasync build --object model.mlir -o model.syso
//
// Declare each function for cgo as _mlir_ciface_NAME, and convert its arguments and
// results as follows. Handles are not addresses, so declare them as uintptr_t, never
// as pointers.
//
//	MLIR               C           To pass one    To receive one
//	!async.token       uintptr_t   TokenArg       Token
//	!async.value<T>    uintptr_t   ValueArg       Value
//	!gpu.async.token   uintptr_t   OnStream       Event
//	memref             void *      MemrefOf       Memref.Buffer, Memref.Host
//
// A function that returns a memref, or several results, stores them through a pointer
// that comes before its arguments. The folder examples/go has a whole program.
//
// The first task raises GOMAXPROCS, to leave room for the workers that run tasks. Global
// constructors run before Go has started. They may load modules, as MLIR's do, but
// anything else that needs Go ends the program with a message.
//
// A failure that lowered code cannot deliver through a token ends the process, as it
// does in a C program, unless [ContinueOnError] says otherwise. Do not close the default
// runtime or its devices while lowered code may still run.
package lowered
