// Package routing decides which servers and segments serve a filter, as Pinot's broker does.
//
// It only computes: it does no I/O, starts no goroutine and is handed the time. SQL, table names and access checks
// are in the package query below it, and reports are in inspect.
//
// To keep a table up to date, the caller
//
//  1. owns one [Writer] on one goroutine, and gives it the table's records as they change;
//  2. calls [Writer.Publish] once those records belong together, which yields an immutable [Snapshot];
//  3. stores that in the table's [Table], where queries find it.
//
// It also stores a [Cluster], the tables and servers that exist, in the [Router].
//
// To route, any goroutine takes a [View] from the Router, loads a table with [View.Load] or a hybrid or logical one
// with [View.LoadTarget], and hands the result a [Request]. That takes no lock, and looks at each table once.
// The errors are all of type *[Error], but for that of a request whose caller has left.
//
// A segment stores only the number of its [Class], which it shares with all that are placed alike. A class is a short
// list of small integers, each of which stands for one server in one pair of states. A tidy table has a few dozen
// classes, and one that is placed at random about one for each segment. So nothing that runs at each change or scrape
// walks the classes: the writer keeps up the counts from which a [Census] is taken.
package routing
