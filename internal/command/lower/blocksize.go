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
	integerValue   = regexp.MustCompile(`value = (\d+) : `)
)

// blockThreads returns the most threads that a block which runs op can have.
func (j *job) blockThreads(op *mlirtext.Op) (threads int) {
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

func (j *job) launchThreads(launch *mlirtext.Op) int {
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

// boundOf returns the most that a block size can be. In generic form no two values
// of a module have the same name.
func (j *job) boundOf(value string) int {
	constant := j.Module.Find(func(op *mlirtext.Op) bool { return op.Is("arith.constant") && strings.HasPrefix(op.Head, value+" = ") })
	if constant != nil {
		if match := integerValue.FindStringSubmatch(constant.Head); match != nil {
			n, _ := strconv.Atoi(match[1])
			return min(n, maxBlockThreads)
		}
	}
	return maxBlockThreads
}
