package inspect

import (
	"context"
	"iter"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/routing"
)

// stepsPerCheck is how many steps of a walk lie between two looks at its context.
const stepsPerCheck = 256

// until cuts a walk short when ctx ends. What is built from it must then go through [ifComplete].
func until[T any](ctx context.Context, walk iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		steps := 0
		for element := range walk {
			if steps%stepsPerCheck == 0 && ctx.Err() != nil {
				return
			}
			steps++
			if !yield(element) {
				return
			}
		}
	}
}

// idealIDs walks the ideal state's segments in order of name.
func idealIDs(s *routing.Snapshot) iter.Seq[assignment.ID] {
	return func(yield func(assignment.ID) bool) {
		for id := range s.Records().Ideal().All() {
			if !yield(id) {
				return
			}
		}
	}
}

// ifComplete drops a report whose walks may have been cut short, since it could pass for an all-clear.
func ifComplete[T any](ctx context.Context, report T) (T, error) {
	if err := ctx.Err(); err != nil {
		var none T
		return none, err
	}
	return report, nil
}
