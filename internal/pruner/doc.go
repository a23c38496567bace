// Package pruner decides which segments of a table a filter cannot match: Pinot's empty, time and partition pruners.
//
// It has two halves. An [Index] holds what the segments' records say, and knows nothing of the table's config.
// [Rules] hold what the config says, and turn a filter into a [Plan]. Any plan runs on any index, so the gain from a
// pruner that is off is found by running the same code with other rules.
//
// A plan keeps what Pinot's broker keeps, plus every segment that could hold a matching row. Where Pinot is right the
// second set adds nothing. Where it is not, [Index.Faults] says why.
//
// # The index
//
//	facts    by segment id: start, end, flags, and the class of its partition metadata      24 bytes
//	tree     the ids in order of start time, as an implicit interval tree over blocks of 16  6 bytes
//	         the same again for each class, with the classes listed by partition             6 bytes
//	overlay  the changes since the tree was built, and a bitmap of their ids
//
// A query searches the tree, skips the ids in the bitmap, and checks the changes one by one. Without a tree it
// scans the facts. It never builds anything and never waits: it only signals [Writer.Wanted].
//
// # Goroutines and failure
//
// One goroutine owns a [Writer]. Indexes, rules and plans are immutable, and any goroutine may use them. The package
// does no I/O. Only [Rules.Plan] fails, on a malformed filter or one that Pinot's pruners fail on. Metadata that is
// missing or cannot be understood keeps its segment, and shows in [Index.Counts].
//
// Work on a long filter can take seconds. [Rules.PlanUntil] lets a caller end it.
package pruner
