// Package device has the streams, events, graphs and modules that the Go API and the C
// interface share, on top of any [driver.Driver]. Package backend chooses the driver,
// package memory allocates, and package image reads modules.
//
// A [Stream] is only a position in an order of work. It borrows a driver stream for
// as long as it has work on the device. An [Event] marks a point in a driver stream,
// and completes when a query finds that the device has passed it.
//
// An operation that may have to wait for the device comes in two forms. The plain one
// blocks. The one named Try does nothing in that case, and returns what to wait for
// before trying again; it is for tasks, which must not block inside Go.
//
// A stream that waits for a token of the host's holds its later work on the host, as a
// list of steps, and submits that when the token completes.
//
// Every exported type is safe for concurrent use. Locks are taken in the order
// Stream.mu, streamPool.mu, driverStream.mu. Whoever holds one stream's lock only ever
// tries another's.
package device
