// Package device holds the policy between a back end and its two users, the Go
// API and the C ABI: pools, caches, completion and the choice of back end.
//
// A [Stream] is only a position in an order of work. It borrows a driver stream
// for as long as it has work on the device. An [Event] marks
// a point in a driver stream, and completes when a query finds that the driver stream has passed
// it. Whatever must wait until the device is done with something, such as a
// free, waits for a fence: an event in every busy stream.
//
// Every exported type is safe for concurrent use. Locks are taken in the order
// Stream.mu, streamPool.mu, driverStream.mu. Whoever holds one stream's lock only ever
// tries another's.
package device
