//go:build interop

package proof

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// otherQueries compares the brokers on queries that the oracle cannot judge.
func (c *cluster) otherQueries(t *testing.T) {
	const subquery = "'SELECT ID_SET(id) FROM sales WHERE epochday > 20002'"
	for _, sql := range []string{
		"SELECT COUNT(*), MIN(epochday), MAX(epochday) FROM %s",
		"SELECT COUNT(*) FROM %s WHERE 1 = 0",
		"SELECT COUNT(*) FROM %s WHERE epochday > 30000",
		"SELECT city, DISTINCTCOUNT(customer), SUM(id) FROM %s GROUP BY city HAVING SUM(id) > 0 ORDER BY city",
		"SELECT DISTINCT epochday FROM %s WHERE customer IN (3, '4') ORDER BY epochday DESC",
		"SELECT COUNT(*) FILTER (WHERE customer = 3), COUNT(*) FROM %s WHERE epochday >= 20000.5",
		"SELECT COUNT(*) FROM %s WHERE IN_SUBQUERY(id, " + subquery + ") = 1",
		"SELECT COUNT(*) FROM %s WHERE NOT REGEXP_LIKE(city, 'O.*') OR epochday = 20001",
		"SET enableNullHandling = true; SELECT COUNT(*) FROM %s WHERE epochday IS NOT NULL AND NOT (customer IS NULL)",
	} {
		for _, table := range c.tables {
			sql := fmt.Sprintf(sql, table.name)
			require.Equal(t, c.stock.result(t, sql), c.plugin.result(t, sql), sql)
		}
	}
	require.NotEmpty(t, c.plugin.result(t, "EXPLAIN PLAN FOR SELECT * FROM sales").Rows)
}

// busyLogicalTable overlaps queries of the logical table. A stock broker would lose its offline rows in some of them.
func (c *cluster) busyLogicalTable(t *testing.T) {
	results := make([]tally, 2*concurrentQueries)
	var asking sync.WaitGroup
	for i := range results {
		asking.Go(func() {
			for range sized(100, 500) {
				results[i].run(c.plugin, c.all.everyRow())
			}
		})
	}
	asking.Wait()
	var total tally
	for _, result := range results {
		total.add(result)
	}
	c.report(t, c.plugin, total)
	require.Empty(t, first(total.failed))
}

type resultTable struct {
	DataSchema object
	Rows       [][]any
}

// result returns the whole result of a query that must succeed.
func (b *broker) result(t *testing.T, sql string) resultTable {
	t.Helper()
	var answer struct {
		ResultTable resultTable
		Exceptions  []object
	}
	_, err := b.do(http.MethodPost, "/query/sql", object{"sql": sql}, &answer)
	require.NoError(t, err, "%s: %s", b.name, sql)
	require.Empty(t, answer.Exceptions, "%s: %s", b.name, sql)
	return answer.ResultTable
}

func (c *cluster) tableConfigs(t *testing.T) {
	t.Run("a sampler", c.sampler)
	t.Run("to Pinot's routing and back", c.moveToPinotAndBack)
	t.Run("disabled and dropped", c.disableAndDrop)
}

func (c *cluster) sampler(t *testing.T) {
	const sql = "SET sampler = 'small'; SELECT DISTINCT $segmentName FROM orders ORDER BY $segmentName"
	c.configure(t, c.orders, "tableSamplers", []object{{"name": "small", "type": "firstN", "properties": object{"numSegments": "2"}}})
	for _, b := range []*broker{c.stock, c.plugin} {
		eventually(t, func() error {
			if rows := b.result(t, sql).Rows; len(rows) != 2 {
				return fmt.Errorf("%s samples %v", b.name, rows)
			}
			return nil
		})
	}
	require.Equal(t, c.stock.result(t, sql), c.plugin.result(t, sql))
	require.Zero(t, c.plugin.metric(t, "routerPinotTables"))
}

// moveToPinotAndBack gives one half of the hybrid table a selector class, which takes both from the daemons.
func (c *cluster) moveToPinotAndBack(t *testing.T) {
	load := c.everyTable()
	load.safe = true
	c.during(t, load, func() {
		c.configure(t, c.sales, "routing", routingConfig(selectorClass))
		c.plugin.awaitMetric(t, "routerPinotTables", 2)
		c.plugin.awaitMetric(t, "routerTables", 3)
		c.configure(t, c.sales, "routing", routingConfig("balanced"))
		c.plugin.awaitMetric(t, "routerPinotTables", 0)
		c.settle(t)
	})
}

func (c *cluster) disableAndDrop(t *testing.T) {
	var brief *table
	t.Run("disabled", func(t *testing.T) {
		brief = c.addTable(t, "brief", "balanced")
		c.settle(t)
		// No traffic runs meanwhile: while servers unload the table, a stock broker too loses rows in silence.
		require.NoError(t, c.controller.SetState(brief.name, "disable"))
		c.awaitRefusal(t, brief, "ErrorCode:191")
		require.NoError(t, c.controller.SetState(brief.name, "enable"))
		c.settle(t)
	})
	c.awaitRefusal(t, brief, "ErrorCode:190")
	c.plugin.awaitMetric(t, "routerTables", 5)
}

// awaitRefusal waits until both brokers refuse a table's queries with this text.
func (c *cluster) awaitRefusal(t *testing.T, table *table, text string) {
	t.Helper()
	for _, b := range []*broker{c.stock, c.plugin} {
		eventually(t, func() error {
			_, err := b.ask(table.everyRow().String())
			if err == nil || !strings.Contains(err.Error(), text) {
				return errors.Join(fmt.Errorf("%s does not answer %s", b.name, text), err)
			}
			return nil
		})
	}
}
