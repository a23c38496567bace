//go:build interop

package cluster

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const isolatedVariable = "PINOT_INTEROP_ISOLATED"

func TestMain(m *testing.M) {
	if os.Getenv(isolatedVariable) != "" {
		if err := raiseLoopback(); err != nil {
			log.Fatalf("raising the loopback interface: %v", err)
		}
	}
	m.Run()
}

// isolate runs the test again in a network namespace that has only loopback, because Pinot's and Trino's ports bind
// every address. It reports whether that was done, which leaves nothing for this process to do. What needs the network
// must come before it.
func isolate(t *testing.T) bool {
	if os.Getenv(isolatedVariable) != "" {
		return false
	}
	attributes := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	// Some systems give such a namespace and deny its use, which only trying shows.
	probe := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	probe.Env, probe.SysProcAttr = append(os.Environ(), isolatedVariable+"=1"), attributes
	if output, err := probe.CombinedOutput(); err != nil {
		t.Logf("there is no network namespace, so Pinot's ports are open to other hosts while this runs: %v %s", err, output)
		return false
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=20m",
		"-test.skip="+flag.Lookup("test.skip").Value.String())
	child.Env, child.SysProcAttr = probe.Env, attributes
	child.Stdout, child.Stderr = t.Output(), t.Output()
	if err := child.Run(); err != nil {
		t.Errorf("in the network namespace: %v", err)
	}
	return true
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
