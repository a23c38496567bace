// Package taskqueue holds only tests, behind the interop tag. They run the broker binary against a real ZooKeeper, real
// Helix controllers and minions that count how often each job runs.
package taskqueue
