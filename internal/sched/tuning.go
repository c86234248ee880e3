package sched

import "time"

// These were chosen by reasoning and by profiles of the workloads of `make bench`, on 2 cores.
const (
	// patience is how long a queue must stay occupied before a searcher steals
	// from it. Moving a job to another core costs more than running a tiny one.
	patience = 2 * time.Microsecond

	// Patience with C jobs grows up to longestPatience while a steal brings less work than
	// worthStealing.
	longestPatience = 32 * time.Microsecond
	worthStealing   = 20 * time.Microsecond

	// These bound the naps of a worker that has no core. Each wake-up takes about 10 µs from
	// a thread that has one.
	shortestNap = 50 * time.Microsecond
	longestNap  = 2 * time.Millisecond
	// longestStandBy is a few of the kernel's time slices.
	longestStandBy = 12 * time.Millisecond

	// quietSpin is how long a searcher goes on after the last sign of work, and
	// longestSpin how long in all. Sleeping and waking costs about 10 µs.
	quietSpin   = 50 * time.Microsecond
	longestSpin = 500 * time.Microsecond

	// expectantSpin replaces both for one searcher while C code expects a
	// job. After a longer kernel, waking a worker adds little in proportion.
	expectantSpin = 10 * time.Millisecond

	// fairEvery is how many jobs a worker runs newest-first before it serves the
	// oldest job of some queue, so that no job waits forever.
	fairEvery = 256

	// stealLimit bounds how long a thief holds its victim's lock.
	stealLimit = 128

	// searchWindow is how many queues of C jobs a searcher watches at a time.
	searchWindow = 4

	// keptJobs is the capacity above which an emptied buffer is given back.
	keptJobs = 1 << 14

	cacheLine = 128 // with the adjacent line that x86 prefetches
)
