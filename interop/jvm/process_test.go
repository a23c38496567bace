//go:build interop

package jvm

import (
	"errors"
	"io"
	"strings"
	"testing"
)

type echo struct {
	Op   string `json:"op"`
	Text string `json:"text"`
}

var echoProgram = Program{Module: "peer", Main: "peer.Echo"}

func TestInteropAnExceptionLeavesTheJVMRunningAndAnExitIsExplained(t *testing.T) {
	p := StartForTest(t, echoProgram)
	var thrown *Exception
	if err := p.Call(echo{Op: "other"}, nil); !errors.As(err, &thrown) || !strings.Contains(thrown.Text, "unknown op") {
		t.Fatalf("got %v, want the exception", err)
	}
	const text = "two\nlines \U0001F600"
	var got string
	if err := p.Call(echo{Op: "echo", Text: text}, &got); err != nil || got != text {
		t.Fatalf("got %q, %v; want %q", got, err, text)
	}
	if err := p.Call(echo{Op: "exit"}, nil); !errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "noise on stdout") {
		t.Fatalf("got %v, want the end of the stream and the JVM's log", err)
	}
}

// The kernel closes the pipe when the parent dies, however it dies.
func TestInteropTheJVMEndsWhenItsStdinCloses(t *testing.T) {
	p := StartForTest(t, echoProgram)
	if err := p.stdin.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := p.replies.ReadByte(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want the end of the stream", err)
	}
}
