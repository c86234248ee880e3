// Package device has the streams, events and graphs that the Go API and the C interface share,
// on top of any [driver.Driver].
//
// A [Stream] keeps work in order, and costs the driver nothing by itself. While it has work on
// the device it uses a driver stream, which is a real CUstream from the device's pool. An
// [Event] marks a point in a stream, and completes when a query finds that the device has
// passed it. A device cannot wait for a token that the host completes, so a stream that must do
// so is held: it keeps its later work on the host, and submits that when the token completes.
//
// An operation that may have to wait for the device comes in two forms. The plain one blocks.
// The one named Try does nothing in that case, and returns what to wait for before trying again.
// It is for lowered tasks, which cannot be parked while they are inside Go.
//
// Every exported type is safe for concurrent use. Locks are taken in the order Stream.mu,
// streamPool.mu, driverStream.mu. Whoever holds one stream's lock may try another's, but never
// waits for it.
//
// This package is built on:
//   - memory, for allocation, reuse and registration;
//   - module, for loaded code and its kernels;
//   - health, for what a driver error means for a device;
//   - poll, which asks about events until they complete;
//   - timeline, which draws a driver stream in the trace.
//
// These are built on it:
//   - backend, which chooses the driver;
//   - recorder, which captures graphs for lowered code;
//   - tensormaps and sparse, for tensor maps and sparse products.
package device
