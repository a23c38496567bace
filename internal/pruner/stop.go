package pruner

// Until returns the plan with another channel to end its work. Once done is closed, whatever runs the plan returns
// early, with a wrong result. So the caller must look at [Plan.Stopped] before it uses one. A nil channel ends nothing.
func (p Plan) Until(done <-chan struct{}) Plan {
	p.done = done
	return p
}

// Stopped reports whether the plan's work has been ended.
func (p *Plan) Stopped() bool { return isClosed(p.done) }

// isClosed takes no lock and a few nanoseconds.
func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
