//go:build interop

package world

import (
	"slices"

	"pinot-router/internal/synth"
	"pinot-router/interop/peer"
)

func (w *World) server() *synth.Instance { return &w.Servers[w.rand.IntN(len(w.Servers))] }

func configured(server *synth.Instance) (Step, bool) {
	return Step{Writes: prepare(server.ConfigRecord()), Events: []peer.Event{{Kind: peer.Servers}}}, true
}

func (w *World) flagServer(*Table) (Step, bool) {
	server := w.server()
	*pick(w, &server.Disabled, &server.ShuttingDown, &server.QueriesDisabled) = true
	return configured(server)
}

func (w *World) moveServer(*Table) (Step, bool) {
	server := w.server()
	server.Host, server.Port = pick(w, "a.example", "Server_b.example"), 7000+w.rand.IntN(100)
	server.GRPCPort = pick(w, -1, 9000)
	return configured(server)
}

// killServer ends a server's session: its config stays as it is, and Helix drops it from every external view.
func (w *World) killServer(*Table) (Step, bool) {
	server := w.server()
	if server.Dead {
		return Step{}, false
	}
	server.Dead = true
	step := Step{
		Writes: synth.Change{{Path: synth.LiveInstancePath(server.Name), Delete: true}},
		Events: []peer.Event{{Kind: peer.Assignment}},
	}
	for _, t := range w.Tables() {
		t.Down = append(t.Down, server.Name)
		step.Writes = append(step.Writes, prepare(t.ExternalView())...)
	}
	return step, true
}

func (w *World) recoverServers(*Table) (Step, bool) {
	step := Step{Events: []peer.Event{{Kind: peer.Assignment}, {Kind: peer.Servers}}}
	for i := range w.Servers {
		s := &w.Servers[i]
		if slices.Contains([]bool{s.Dead, s.Disabled, s.ShuttingDown, s.QueriesDisabled}, true) {
			s.Dead, s.Disabled, s.ShuttingDown, s.QueriesDisabled = false, false, false, false
			step.Writes = append(step.Writes, prepare(*s)...)
		}
	}
	for _, t := range w.Tables() {
		if t.Down != nil {
			t.Down = nil
			step.Writes = append(step.Writes, prepare(t.ExternalView())...)
		}
	}
	return step, step.Writes != nil
}
