// Package measure holds what the benchmarks share: interleaved runs, their
// summary and a chart.
package measure

import "slices"

// Samples is the figures of repeated runs.
type Samples []float64

// Quantile returns the sample at fraction q of the sorted samples, which must
// not be empty.
func (s Samples) Quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[min(int(q*float64(len(s))), len(s)-1)]
}

// Median returns the middle sample; the upper one of an even number.
func (s Samples) Median() float64 { return s.Quantile(0.5) }

// Interleave calls the runs in turn, rounds times over, so that a slow spell of
// the machine falls on all of them alike. It returns each one's figures.
func Interleave(rounds int, runs ...func() (float64, error)) ([]Samples, error) {
	samples := make([]Samples, len(runs))
	for range rounds {
		for i, run := range runs {
			figure, err := run()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], figure)
		}
	}
	return samples, nil
}
