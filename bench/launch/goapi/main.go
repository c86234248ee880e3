// Command goapi is the launch benchmarks' worker for package cuda.
package main

import "github.com/cuasync/cuasync/bench/internal/goworker"

func main() { goworker.Serve() }
