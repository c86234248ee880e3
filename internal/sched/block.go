package sched

// Block calls wait, and lets another worker take this one's place meanwhile.
func (w *Worker) Block(wait func()) {
	p := w.pool
	w.leave()
	if replaced := p.beginBlock(); replaced {
		p.raise(1)
	}
	defer func() {
		p.endBlock()
		if p.source != nil {
			p.source.Attach(w)
		}
	}()
	wait()
}

func (p *Pool) beginBlock() (replaced bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awake--
	p.countBlocked(1)
	return !p.withholdsPlaces()
}

// endBlock takes a place even if the pool is full. Waiting for one could deadlock
// behind jobs that spin for this one.
func (p *Pool) endBlock() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.withholdsPlaces() {
		p.demand.Add(-1)
	}
	p.countBlocked(-1)
	p.countAwake()
}

// countBlocked needs p.mu.
func (p *Pool) countBlocked(change int) {
	p.blocked += change
	if scarce := p.blocked >= p.maxReplaced/4; scarce != p.line.scarce.Load() {
		p.line.scarce.Store(scarce)
	}
}

// withholdsPlaces reports whether some blocked worker was not replaced. Its place
// goes to whichever resumes first. It needs p.mu.
func (p *Pool) withholdsPlaces() bool { return p.blocked > p.maxReplaced }
