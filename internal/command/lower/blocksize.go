package lower

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const maxBlockThreads = 1024

var (
	// A launch's operands are its dependencies, three grid sizes and three block sizes.
	launchOperands = regexp.MustCompile(`"\(([^)]*)\).*operandSegmentSizes = array<i32: (\d+)`)
	launchedModule = regexp.MustCompile(`\bkernel = @"?(.*?)"?::`)
)

// blockThreads returns the most threads that a block which runs op can have.
func (j *Job) blockThreads(op *mlirtext.Op) (threads int) {
	if launch := op.Inside("gpu.launch"); launch != nil {
		return j.launchThreads(launch)
	}
	if module := op.Inside("gpu.module"); module != nil {
		for launch := range j.Module.Ops("gpu.launch_func") {
			if match := launchedModule.FindStringSubmatch(launch.Head); match == nil || match[1] == module.Symbol() {
				threads = max(threads, j.launchThreads(launch))
			}
		}
	}
	if threads == 0 {
		return maxBlockThreads
	}
	return threads
}

func (j *Job) launchThreads(launch *mlirtext.Op) int {
	match := launchOperands.FindStringSubmatch(launch.Head)
	if match == nil {
		return maxBlockThreads
	}
	dependencies, _ := strconv.Atoi(match[2])
	threads := 1
	for _, size := range strings.Split(match[1], ", ")[dependencies+3:][:3] {
		threads = min(threads*j.boundOf(size), maxBlockThreads)
	}
	return threads
}

// boundOf returns the most that a block size can be.
func (j *Job) boundOf(value string) int {
	if n, ok := j.Module.Constant(value); ok {
		return min(n, maxBlockThreads)
	}
	return maxBlockThreads
}
