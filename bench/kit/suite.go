package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cuasync/cuasync/bench/internal/child"
)

var (
	testStarted = regexp.MustCompile(`(?m)^=== RUN +(TestGPU/[^/\s]+)$`)
	testEnded   = regexp.MustCompile(`(?m)^ *--- (PASS|FAIL|SKIP): (TestGPU/[^/\s]+) `)
)

// runSuite runs cuda_test.go. Go prints the outcomes of subtests only at the end,
// so after a crash or a hang the suite runs again without the test that was running.
func (k *kit) runSuite(ctx context.Context) {
	const attempts = 3
	var stuck []string
	var log strings.Builder
	counts := map[string]int{}
	for len(stuck) < attempts {
		output, err := k.attemptSuite(ctx, stuck)
		log.WriteString(output)
		outcomes, started := testEnded.FindAllStringSubmatch(output, -1), testStarted.FindAllStringSubmatch(output, -1)
		if err != nil && len(outcomes) == 0 && len(started) > 0 {
			last := started[len(started)-1][1]
			k.report.fail(last, err)
			stuck = append(stuck, regexp.QuoteMeta(strings.TrimPrefix(last, "TestGPU/")))
			continue
		}
		for _, outcome := range outcomes {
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
		break
	}
	k.report.files["cuda_test.txt"] = log.String()
	k.report.body.printf("## The Go API's behaviour suite")
	k.report.body.printf("%d passed, %d failed, %d skipped; see [cuda_test.txt](cuda_test.txt).",
		counts["PASS"], counts["FAIL"]+len(stuck), counts["SKIP"])
}

// attemptSuite takes two thirds of the time left, to leave some for another attempt.
func (k *kit) attemptSuite(ctx context.Context, skip []string) (string, error) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	defer cancel()
	skipped := fmt.Sprintf("-test.skip=^TestGPU$/^(%s)$", strings.Join(skip, "|"))
	return child.Run(ctx, k.rig.Command("libexec/cuasync-extras/cuda.test", "-test.v", "-test.run=^TestGPU$", skipped))
}
