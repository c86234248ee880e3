// Package check finds the bugs in a kernel that a test of its addresses cannot, and defines how
// bugs are reported. It knows nothing of how a kernel runs: packages access and simt tell it what happens.
//
//   - A [Region] is an allocation, and knows which of its bytes have been written.
//   - [Races] finds races in one block's shared memory.
//   - [Polling] says which reads may be waiting for another thread, and so order other accesses.
//   - [Retries] says which loops around a test of an mbarrier end even if it never completes.
//   - [Undefined] follows the values that a shuffle has read from a lane that took no part.
//   - A [RangeSet] gathers the addresses that a launch has touched.
//   - A [Fault] is a report. It either ends the launch or, for a [Hazard], may be only a warning.
package check
