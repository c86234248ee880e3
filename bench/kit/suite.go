package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cuasync/cuasync/bench/internal/child"
	"github.com/cuasync/cuasync/internal/test/suite"
)

var (
	testStarted = regexp.MustCompile(`(?m)^=== RUN +TestGPU/([^/\s]+)$`)
	testEnded   = regexp.MustCompile(`(?m)^ *--- (PASS|FAIL|SKIP): (TestGPU/[^/\s]+) `)
	suiteEnded  = regexp.MustCompile(`(?m)^(PASS|FAIL)$`)
)

// maxStuck is how many tests may crash or hang before the suite is given up.
const maxStuck = 3

// serveSuite is the test program. Its arguments are the flags of one, and begin with -test.v.
func serveSuite() {
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "TestGPU", F: suite.OnGPU}}, nil, nil)
}

// runSuite runs the TestGPU of cuda_test.go. A crash or a hang ends the whole test program, so the
// suite then runs again without the test that was running.
func (k *kit) runSuite(ctx context.Context) {
	var stuck []string
	counts := map[string]int{}
	for len(stuck) < maxStuck {
		output, err := k.attemptSuite(ctx, stuck)
		k.report.files["cuda_test.txt"] += output
		started := testStarted.FindAllStringSubmatch(output, -1)
		if err == nil || len(started) == 0 || suiteEnded.MatchString(output) {
			counts = k.tally(output, err)
			break
		}
		last := started[len(started)-1][1]
		k.report.fail("TestGPU/"+last, err)
		stuck = append(stuck, regexp.QuoteMeta(last))
	}
	k.report.body.printf("## The Go API's behaviour suite")
	k.report.body.printf("%d passed, %d failed, %d skipped; see [cuda_test.txt](cuda_test.txt).",
		counts["PASS"], counts["FAIL"]+len(stuck), counts["SKIP"])
}

// tally counts the outcomes of a run that ended with err, and reports its failures.
func (k *kit) tally(output string, err error) map[string]int {
	counts := map[string]int{}
	for _, outcome := range testEnded.FindAllStringSubmatch(output, -1) {
		if counts[outcome[1]]++; outcome[1] == "FAIL" {
			k.report.fail(outcome[2], errors.New("see cuda_test.txt"))
		}
	}
	if err == nil && counts["PASS"] == 0 {
		err = errors.New("no test ran; see cuda_test.txt")
	}
	if err != nil && counts["FAIL"] == 0 {
		k.report.fail("cuda_test.go", err)
	}
	return counts
}

// attemptSuite takes two thirds of the time left, to leave some for another attempt.
func (k *kit) attemptSuite(ctx context.Context, skip []string) (string, error) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	defer cancel()
	skipped := fmt.Sprintf("-test.skip=^TestGPU$/^(%s)$", strings.Join(skip, "|"))
	return child.Run(ctx, k.rig.Command("libexec/cuasync-extras/cuda.test", "-test.v", "-test.run=^TestGPU$", skipped))
}
