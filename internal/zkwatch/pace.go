package zkwatch

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// pacer spaces out connection attempts. Success alone earns nothing: each new link costs the server a full pass, so
// only a link that has lasted resets the pause.
type pacer struct {
	least, most, stable time.Duration

	mu        sync.Mutex
	pause     time.Duration // the last one, before jitter
	notBefore time.Time
}

// failed notes an attempt that failed (at age zero) or a link that died. Even an old link's death earns the least
// pause, so that daemons that lose one server together do not arrive at the next together.
func (p *pacer) failed(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if age >= p.stable {
		p.pause = 0
	}
	p.pause = min(max(2*p.pause, p.least), p.most)
	p.notBefore = time.Now().Add(p.pause - rand.N(p.pause/2+1))
}

// closed notes a link that its owner ended.
func (p *pacer) closed(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if age >= p.stable {
		p.pause = 0
	}
}

func (p *pacer) wait(ctx context.Context) error {
	p.mu.Lock()
	left := time.Until(p.notBefore)
	p.mu.Unlock()
	if left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
