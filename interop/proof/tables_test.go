//go:build interop

package proof

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/interop/pinot"
)

const (
	firstDay    = 20000
	partitions  = 3 // by customer, with Modulo
	customers   = 8 * partitions
	rowsPerDay  = 5              // in each partition
	segmentRows = 2 * rowsPerDay // a consuming segment is committed at this size
	quota       = 120_000        // queries a second, for each table
)

// selectorClass stands for a selector that a user has written.
const selectorClass = "org.apache.pinot.broker.routing.instanceselector.BalancedInstanceSelector"

var cities = []string{"Oslo", "Lima", "L'Aquila"}

// object is a JSON object.
type object = map[string]any

// table is what a query names.
type table struct {
	name    string
	oracle  *oracle
	lastDay atomic.Int32 // of its rows

	offline  *offlineHalf
	realtime *realtimeHalf
	logical  *table // that includes this one

	pinotOnly bool // no daemon can route it
}

type offlineHalf struct {
	config   object
	segments map[string][]row // those that queries read
	lastDay  int
}

type realtimeHalf struct {
	stream pinot.Stream
	days   map[int][]row
}

func newTable(name string) *table {
	t := &table{name: name, oracle: &oracle{}}
	t.lastDay.Store(firstDay)
	return t
}

// add records rows that are about to be written.
func (t *table) add(rows []row) {
	t.oracle.add(rows...)
	t.lastDay.Store(max(t.lastDay.Load(), int32(rows[0].Day)))
	if t.logical != nil {
		t.logical.add(rows)
	}
}

func (t *table) everyRow() query { return query{table: t, filter: everyRow} }

func (t *table) isLogical() bool { return t.offline == nil && t.realtime == nil }

// physical returns the names of the table's halves.
func (t *table) physical() (names []string) {
	if t.offline != nil {
		names = append(names, t.name+"_OFFLINE")
	}
	if t.realtime != nil {
		names = append(names, t.name+"_REALTIME")
	}
	return names
}

func (t *table) schema() object {
	field := func(name, dataType string) object { return object{"name": name, "dataType": dataType} }
	return object{
		"schemaName":          t.name,
		"dimensionFieldSpecs": []object{field("id", "INT"), field("customer", "INT"), field("city", "STRING")},
		"dateTimeFieldSpecs":  []object{{"name": "epochday", "dataType": "INT", "format": "1:DAYS:EPOCH", "granularity": "1:DAYS"}},
		"primaryKeyColumns":   []string{"customer"},
	}
}

func (t *table) config(tableType, selector string) object {
	byCustomer := object{"customer": object{"functionName": "Modulo", "numPartitions": partitions}}
	return object{
		"tableName":        t.name,
		"tableType":        tableType,
		"tenants":          object{},
		"metadata":         object{},
		"segmentsConfig":   object{"timeColumnName": "epochday", "replication": "2"},
		"tableIndexConfig": object{"segmentPartitionConfig": object{"columnPartitionMap": byCustomer}},
		"routing":          routingConfig(selector),
		"quota":            object{"maxQueriesPerSecond": quota},
	}
}

func routingConfig(selector string) object {
	return object{"segmentPrunerTypes": []string{"time", "partition"}, "instanceSelectorType": selector}
}

func (c *cluster) post(t *testing.T, table *table, path string, body any) {
	t.Helper()
	require.NoError(t, c.controller.In(table.name).Do(http.MethodPost, path, body, nil))
}

// createTables makes a hybrid table, an offline one, an upsert one, and a logical one over the hybrid and its archive.
func (c *cluster) createTables(t *testing.T) {
	c.all = newTable("allSales")

	c.archive = c.createOffline(t, "archive", "balanced")
	c.archive.logical = c.all
	c.uploadNewDay(t, c.archive)

	c.sales = c.createOffline(t, "sales", "balanced")
	c.sales.logical = c.all
	c.sales.offline.lastDay = c.archive.offline.lastDay
	c.uploadNewDay(t, c.sales)
	c.uploadNewDay(t, c.sales)
	c.createRealtime(t, c.sales, c.sales.config("REALTIME", "balanced"))
	c.publishDays(t, c.sales, 5)
	c.uploadStreamedDay(t)

	c.orders = c.createOffline(t, "orders", "replicaGroup")
	c.uploadNewDay(t, c.orders)
	c.uploadNewDay(t, c.orders)

	c.accounts = newTable("accounts")
	c.accounts.oracle.upsert = true
	c.post(t, c.accounts, "/schemas", c.accounts.schema())
	config := c.accounts.config("REALTIME", "strictReplicaGroup")
	// In other modes a server may itself miss or double a key that is being replaced.
	config["upsertConfig"] = object{"mode": "FULL", "comparisonColumns": []string{"id"}, "consistencyMode": "SYNC"}
	c.createRealtime(t, c.accounts, config)
	c.publishDays(t, c.accounts, 5)

	c.post(t, c.all, "/schemas", c.all.schema())
	c.post(t, c.all, "/logicalTables", object{
		"tableName":              c.all.name,
		"brokerTenant":           "DefaultTenant",
		"physicalTableConfigMap": object{"archive_OFFLINE": object{}, "sales_OFFLINE": object{}, "sales_REALTIME": object{}},
		"refOfflineTableName":    "sales_OFFLINE",
		"refRealtimeTableName":   "sales_REALTIME",
		"timeBoundaryConfig":     object{"boundaryStrategy": "min", "parameters": object{"includedTables": []string{"sales_OFFLINE"}}},
	})
	c.tables = []*table{c.sales, c.archive, c.orders, c.accounts, c.all}
}

func (c *cluster) createOffline(t *testing.T, name, selector string) *table {
	table := newTable(name)
	table.offline = &offlineHalf{config: table.config("OFFLINE", selector), segments: map[string][]row{}, lastDay: firstDay - 1}
	c.post(t, table, "/schemas", table.schema())
	c.post(t, table, "/tables", table.offline.config)
	return table
}

// configure changes the config of a table's offline half.
func (c *cluster) configure(t *testing.T, table *table, key string, value any) {
	t.Helper()
	table.offline.config[key] = value
	require.NoError(t, c.controller.Do(http.MethodPut, "/tables/"+table.name+"_OFFLINE", table.offline.config, nil))
}

// addTable makes an offline table with a day of rows, which is dropped when the test ends.
func (c *cluster) addTable(t *testing.T, name, selector string) *table {
	table := c.createOffline(t, name, selector)
	before := c.tables
	c.tables = append(before[:len(before):len(before)], table)
	t.Cleanup(func() {
		c.tables = before
		require.NoError(t, c.controller.In(name).Do(http.MethodDelete, "/tables/"+name, nil, nil))
	})
	c.uploadNewDay(t, table)
	return table
}

func (c *cluster) createRealtime(t *testing.T, table *table, config object) {
	stream, err := c.site.NewStream(partitions)
	require.NoError(t, err)
	table.realtime = &realtimeHalf{stream: stream, days: map[int][]row{}}
	config["tableIndexConfig"].(object)["streamConfigs"] = stream.Config(segmentRows)
	c.post(t, table, "/tables", config)
	// A stock broker that is not yet listed gets no message of a commit, and may never learn that segment's times.
	eventually(t, func() error {
		var brokers []string
		err := c.controller.In(table.name).Do(http.MethodGet, "/tables/"+table.name+"_REALTIME/livebrokers", nil, &brokers)
		if err == nil && !slices.Contains(brokers, c.stock.Instance) {
			return fmt.Errorf("only %v serve %s", brokers, table.name)
		}
		return err
	})
}

// newRows makes rows of one day and partition.
func (c *cluster) newRows(day, partition, count int) (rows []row) {
	for range count {
		c.lastID++
		rows = append(rows, row{
			ID:       c.lastID,
			Day:      day,
			Customer: partition + partitions*c.random.IntN(customers/partitions),
			City:     pick(c.random, cities...),
		})
	}
	return rows
}

func (c *cluster) publishDays(t *testing.T, table *table, days int) {
	t.Helper()
	for range days {
		day := int(table.lastDay.Load()) + 1
		for partition := range partitions {
			rows := c.newRows(day, partition, rowsPerDay)
			table.add(rows)
			table.realtime.days[day] = append(table.realtime.days[day], rows...)
			for _, r := range rows {
				require.NoError(t, table.realtime.stream.Publish(partition, r))
			}
		}
	}
}

// commitAll fills the consuming segments, so that the next ones are empty. A server that starts a consuming segment
// again takes queries before it has caught up, and so would lose rows whoever routes.
func (c *cluster) commitAll(t *testing.T) {
	for _, table := range []*table{c.sales, c.accounts} {
		c.publishDays(t, table, len(table.realtime.days)%2)
	}
	c.settle(t)
}

func segmentName(table *table, day, partition int) string {
	return fmt.Sprintf("%s_%d_%d", strings.ReplaceAll(table.name, ".", "_"), day, partition)
}

func (c *cluster) upload(t *testing.T, table *table, name string, rows []row) {
	t.Helper()
	segment := pinot.Segment{Name: name, Table: table.offline.config, Schema: table.schema(), Rows: rows}
	require.NoError(t, c.controller.Upload(table.name, segment))
	table.offline.segments[name] = rows
}

// uploadNewDay gives an offline table the next day's rows.
func (c *cluster) uploadNewDay(t *testing.T, table *table) {
	t.Helper()
	table.offline.lastDay++
	for partition := range partitions {
		rows := c.newRows(table.offline.lastDay, partition, rowsPerDay)
		table.add(rows)
		c.upload(t, table, segmentName(table, table.offline.lastDay, partition), rows)
	}
}

// uploadStreamedDay copies the next day of the hybrid table from its stream to its offline half. That moves the time
// boundary, and must change no answer.
func (c *cluster) uploadStreamedDay(t *testing.T) {
	t.Helper()
	offline := c.sales.offline
	// The boundary is about to pass the day before, so that must be loaded.
	eventually(t, func() error {
		_, err := c.loaded("sales_OFFLINE")
		return err
	})
	offline.lastDay++
	if c.sales.realtime.days[offline.lastDay] == nil {
		c.publishDays(t, c.sales, 1)
	}
	rows := c.sales.realtime.days[offline.lastDay]
	for partition := range partitions {
		c.upload(t, c.sales, segmentName(c.sales, offline.lastDay, partition), rows[partition*rowsPerDay:][:rowsPerDay])
	}
}
