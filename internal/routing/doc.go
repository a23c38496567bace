// Package routing decides which servers and segments serve a query, as Pinot's broker does, and says why.
//
// It only computes: it does no I/O, starts no goroutine and is handed the time. Its caller, for each table,
//
//  1. owns one [Writer] on one goroutine, and gives it the table's records as they change;
//  2. calls [Writer.Publish] once those records belong together, which yields an immutable [Snapshot];
//  3. stores that in the table's [Table], where queries find it.
//
// The caller also stores a [Cluster], the tables and servers that exist, in the [Router]. Any goroutine may ask the
// Router. It takes no lock, and loads each snapshot once per answer. Its errors are all of type *[Error].
//
// A table has many segments but few ways of placing them. So a segment stores only the number of its class, and
// candidates, spoiled replica groups and gauges are all worked out per class.
package routing
