package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Value is one effective setting, for people to read.
type Value struct {
	Key    string `json:"key"`
	Value  string `json:"value"`  // masked if it is a secret
	Source string `json:"source"` // "default", "cluster config", "FILE:LINE", "environment NAME" or "flag --NAME"
}

const defaultSource = "default"

// A build is one pass from entries to a Config. It goes on past a bad value, so as to report them all.
type build struct {
	given    layer
	config   Config
	settings []setting         // in the order of the table, then the principals' keys
	claimed  map[string]string // the name of each key that was read, by id
	errs     []error           // those that no single setting carries
	warnings []string
}

// A setting is a key and the entry that gave its value. The entry's err says why it was refused.
type setting struct {
	key
	entry entry
}

func newBuild(given layer) *build {
	b := &build{given: given, claimed: map[string]string{}}
	for _, k := range keys(&b.config) {
		b.read(k)
	}
	b.readAccess()
	b.derive()
	b.config.TaskQueue.Overrides = taskOverrides(b.settings)
	b.checkTLS()
	b.checkUnclaimed()
	return b
}

// read gives k its default and then the value that the sources have for it.
func (b *build) read(k key) (e entry, found bool) {
	if other, taken := b.claimed[id(k.name)]; taken {
		b.errs = append(b.errs, fmt.Errorf("%s and %s are the same key, as case and punctuation are ignored; rename one", other, k.name))
	}
	b.claimed[id(k.name)] = k.name
	if k.def != "" {
		if err := k.field.set(k.def); err != nil {
			panic(fmt.Sprintf("config: the default of %s: %v", k.name, err))
		}
	}
	e, found = b.given.one(k)
	switch {
	case !found:
		e = entry{text: k.def, source: defaultSource}
	case e.err != nil:
		e.err = fmt.Errorf("%s (%s): %w", k.name, e.source, e.err)
	default:
		if err := k.field.set(e.text); err != nil {
			shown := strconv.Quote(e.text)
			if k.traits&secret != 0 {
				shown = mask
			}
			e.err = fmt.Errorf("%s (%s): bad value %s: %w", k.name, e.source, shown, err)
		}
		if k.traits&secret != 0 && e.comment != "" {
			b.warnf("%s (%s): the # and what follows it are part of the secret, as they are for Pinot; quote the value to end it earlier", k.name, e.source)
		}
	}
	b.settings = append(b.settings, setting{k, e})
	return e, found
}

func (b *build) warnf(format string, args ...any) {
	b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
}

// err joins everything that stops start-up.
func (b *build) err() error {
	var errs []error
	for _, s := range b.settings {
		errs = append(errs, s.entry.err)
	}
	return errors.Join(append(errs, b.errs...)...)
}

// derive fills in the defaults that depend on other keys.
func (b *build) derive() {
	web := &b.config.HTTP
	if web.Listen == "" {
		web.Listen = net.JoinHostPort("127.0.0.1", strconv.Itoa(web.QueryPort))
	}
	host, _, _ := net.SplitHostPort(web.Listen)
	ip, err := netip.ParseAddr(host)
	exposed := host != "localhost" && (err != nil || !ip.IsLoopback())
	// The delay lets a load balancer notice that the daemon is unready. On loopback it would only slow Ctrl-C.
	if exposed && b.given[id(keyShutdownDelay)] == nil {
		web.ShutdownDelay = 10 * time.Second
	}
	for i := range b.settings {
		switch s := &b.settings[i]; {
		case s.entry.source != defaultSource:
		case s.name == keyListen:
			s.entry.text = web.Listen
		case s.name == keyShutdownDelay:
			s.entry.text = strconv.FormatInt(web.ShutdownDelay.Milliseconds(), 10)
		}
	}
	if a := b.config.Access; exposed && !web.TLS.Enabled() && len(a.Users)+len(a.Tokens) > 0 {
		b.warnf("passwords and tokens reach %s unencrypted; set pinot.router.tls.certFile unless something in front ends TLS", web.Listen)
	}
}

func taskOverrides(settings []setting) map[string]string {
	overrides := map[string]string{}
	for _, s := range settings {
		if s.traits&taskQueue != 0 && s.entry.source != defaultSource {
			overrides[s.name] = s.entry.text
		}
	}
	return overrides
}

// checkTLS refuses half a TLS setup, which would otherwise run in the clear.
func (b *build) checkTLS() {
	needs := func(prefix, a string, aSet bool, other string, otherSet bool) {
		if aSet && !otherSet {
			b.errs = append(b.errs, fmt.Errorf("%s%s needs %s%s", prefix, a, prefix, other))
		}
	}
	pair := func(prefix, cert, key string) {
		needs(prefix, "certFile", cert != "", "keyFile", key != "")
		needs(prefix, "keyFile", key != "", "certFile", cert != "")
	}
	client := func(prefix string, t ClientTLS) {
		pair(prefix, t.CertFile, t.KeyFile)
		needs(prefix, "*", t != ClientTLS{}, "enabled to be set to true or false", b.given[id(prefix+"enabled")] != nil)
	}
	server := b.config.HTTP.TLS
	pair("pinot.router.tls.", server.CertFile, server.KeyFile)
	needs("pinot.router.tls.", "clientCaFile", server.ClientCAFile != "", "certFile", server.Enabled())
	client("pinot.router.zk.tls.", b.config.ZooKeeper.TLS)
	client("pinot.router.proxy.tls.", b.config.Proxy.TLS)
}

// Require returns an error that says how to give the address or the cluster's name, if either is missing.
// Load does not insist on them, because a snapshot and the demo need neither.
func (z ZooKeeper) Require() error {
	var missing []string
	if z.Address == "" {
		missing = append(missing, "no ZooKeeper address: pass --zk-address or set "+keyZKAddress)
	}
	if z.Cluster == "" {
		missing = append(missing, "no cluster name: pass --cluster-name or set "+keyCluster)
	}
	if missing == nil {
		return nil
	}
	return errors.New(strings.Join(missing, "; "))
}
