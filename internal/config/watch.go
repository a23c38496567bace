package config

import (
	"context"
	"os"
	"time"
)

const pollInterval = 250 * time.Millisecond

// Watch reloads the file when its content changes and on each signal from hup, which may be nil, and hands each
// outcome to report. It returns when ctx ends.
//
// It polls the content. That sees an editor's rename, a ConfigMap's symlink swap, a bind mount and NFS alike,
// where inotify needs a case for each. New content must be the same on two looks, so that a file in the middle
// of being written is not applied.
func (s *Store) Watch(ctx context.Context, hup <-chan os.Signal, report func(Outcome)) {
	var tick <-chan time.Time
	if s.path != "" {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		tick = ticker.C
	}
	s.mu.Lock()
	applied := look{string(s.content), true}
	s.mu.Unlock()
	if info, err := os.Stat(s.path); err == nil && !info.Mode().IsRegular() {
		tick = nil // a pipe can be read only once
	}
	for previous := applied; ; {
		select {
		case <-ctx.Done():
			return
		case <-hup:
			applied = s.look()
			report(s.Reload())
		case <-tick:
			now := s.look()
			if now != applied && now == previous {
				applied = now
				report(s.Reload())
			}
			previous = now
		}
	}
}

// A look is the state of the file at one moment.
type look struct {
	content  string
	readable bool
}

func (s *Store) look() look {
	if !isRegular(s.path) {
		return look{}
	}
	content, err := readFile(s.path)
	return look{string(content), err == nil}
}

// isRegular guards a second read: opening a pipe again would block, or give an empty config.
func isRegular(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
