package main

import (
	"context"
	"strings"

	"github.com/cuasync/cuasync/bench/internal/child"
)

// probe gives each probe a process, since one may ruin its context.
func (k *kit) probe(ctx context.Context) {
	rows := [][]string{{"Question", "Answer"}}
	for _, name := range []string{"memory", "printf", "register", "modules", "queue"} {
		output, err := k.step(ctx, nil, "libexec/cuasync-extras/probes", name)
		if err != nil {
			k.report.fail("probe "+name, err)
		}
		for line := range strings.Lines(output) {
			if question, answer, ok := strings.Cut(line, "\t"); ok {
				rows = append(rows, []string{question, answer})
			}
		}
	}
	k.report.body.printf("## What the driver does on %s", escape(k.rig.Device.String()))
	k.report.body.printf("The running kernel is on a stream of its own, unless the question says otherwise.")
	k.report.body.table(rows)
}

// step runs one of the kit's programs, with more variables in its environment.
func (k *kit) step(ctx context.Context, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, k.patience)
	defer cancel()
	cmd := k.rig.Command(program, args...)
	cmd.Env = append(cmd.Env, env...)
	return child.Run(ctx, cmd)
}
