// Package history keeps a journal of routing changes.
package history
