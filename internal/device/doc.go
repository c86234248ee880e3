// Package device holds the policy between a back end and its two users, the Go
// API and the C interface: streams, events, completion, modules and the choice of
// back end. Package memory has allocation, and package image reads modules.
//
// A [Stream] is only a position in an order of work. It borrows a driver stream for
// as long as it has work on the device. An [Event] marks a point in a driver stream,
// and completes when a query finds that the device has passed it.
//
// An operation that may have to wait for the device comes in two forms. The plain one
// blocks. The one named Try does nothing in that case, and returns what to wait for
// before trying again; it is for tasks, which must not block inside Go.
//
// Every exported type is safe for concurrent use. Locks are taken in the order
// Stream.mu, streamPool.mu, driverStream.mu. Whoever holds one stream's lock only ever
// tries another's.
package device
