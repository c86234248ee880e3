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
	if p.blocked++; p.blocked == manyBlocked {
		p.depthFirst.Store(true)
	}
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
	if p.blocked == manyBlocked {
		p.depthFirst.Store(false)
	}
	p.blocked--
	p.countAwake()
}

// withholdsPlaces reports whether some blocked worker was not replaced. Its place
// goes to whichever resumes first. It needs p.mu.
func (p *Pool) withholdsPlaces() bool { return p.blocked > p.maxReplaced }
