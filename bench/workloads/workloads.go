// Package workloads holds the timed async programs. Each prints its result, which
// its CHECK line gives, and then its seconds.
package workloads

import "embed"

// Files holds NAME.mlir for each workload.
//
//go:embed *.mlir
var Files embed.FS
