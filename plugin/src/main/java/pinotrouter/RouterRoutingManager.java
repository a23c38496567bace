package pinotrouter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.TablePartitionInfo;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryStrategyService;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.data.LogicalTableConfig;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Route mode. The daemons route the tables in {@link #_tables}, and the superclass routes the rest. A table that moves
 * from one to the other is in both for a moment, and never in neither.
 */
final class RouterRoutingManager extends PluginRoutingManager {
  private static final Logger LOGGER = LoggerFactory.getLogger(RouterRoutingManager.class);

  /** By raw name, so that a hybrid table's halves share one. */
  private final Map<String, Object> _buildLocks = new ConcurrentHashMap<>();
  /** The offline tables that each hybrid logical table takes its time boundary from. */
  private final Map<String, List<String>> _boundaryMembers = new ConcurrentHashMap<>();
  private final Object _logicalLock = new Object();
  private final Scans _scans = new Scans(_router);

  RouterRoutingManager(Settings settings, Spectator spectator, BrokerMetrics metrics, ServerRoutingStatsManager stats) {
    super(settings, spectator, metrics, stats);
    BoundaryStrategies.install();
  }

  @Override
  boolean isReady() {
    return !_routingEntryMap.isEmpty() || _tables.isEmpty() || !_daemons.areAllGone();
  }

  @Override
  boolean hasBoundary(Table table) {
    if (table._realtimeName == null) {
      return false;
    }
    return routingExists(table._realtimeName) || isBoundaryMember(table._name);
  }

  private boolean isBoundaryMember(String name) {
    return _boundaryMembers.values().stream().anyMatch(members -> members.contains(name));
  }

  @Override
  public void buildRouting(String name) {
    if (Thread.holdsLock(_logicalLock)) {
      return; // The superclass misses a logical table's member that the daemons route.
    }
    synchronized (buildLock(name)) {
      if (!isForDaemons(name) || !buildWithDaemons(name)) {
        buildWithPinot(name);
      }
    }
  }

  /** Returns false if Pinot routes the table now and must go on, since no daemon serves it. */
  private boolean buildWithDaemons(String name) {
    List<String> halves = halves(name, super.routingExists(Table.otherHalf(name)));
    Map<String, Table> entries = new HashMap<>();
    for (String half : halves) {
      Table table = entry(half);
      entries.put(half, table);
      RouterException failure = _daemons.awaitServed(table);
      if (failure != null && halves.stream().anyMatch(super::routingExists)) {
        LOGGER.warn("Pinot goes on routing {} until it is next rebuilt. {}", name, failure.getMessage());
        return false;
      }
      if (failure != null) {
        // Helix would not repeat a transition that threw.
        LOGGER.error("Queries of {} may fail until a daemon serves it. {}", half, failure.getMessage());
      }
    }
    _tables.putAll(entries);
    halves.forEach(this::removeFromPinot);
    LOGGER.info("The pinot-router daemons route {}", halves);
    return true;
  }

  private void buildWithPinot(String name) {
    List<String> halves = halves(name, _tables.containsKey(Table.otherHalf(name)));
    for (String half : halves) {
      super.buildRouting(half);
      _spectator.watch(half);
    }
    restorePinotBoundaries(halves);
    halves.forEach(_tables::remove);
  }

  private static List<String> halves(String name, boolean withOther) {
    return withOther ? List.of(name, Table.otherHalf(name)) : List.of(name);
  }

  private Object buildLock(String name) {
    return _buildLocks.computeIfAbsent(TableNameBuilder.extractRawTableName(name), key -> new Object());
  }

  @Override
  public void removeRouting(String name) {
    synchronized (buildLock(name)) {
      Table table = _tables.remove(name);
      if (table != null) {
        _metrics.removeBoundaryGauge(table);
      }
      removeFromPinot(name);
      restorePinotBoundaries(List.of(Table.otherHalf(name)));
    }
  }

  private void removeFromPinot(String name) {
    if (super.routingExists(name)) {
      _spectator.unwatch(name);
      super.removeRouting(name);
    }
  }

  @Override
  public void buildRoutingForLogicalTable(String logical) {
    LogicalTableConfig config = ZKMetadataProvider.getLogicalTableConfig(_propertyStore, logical);
    if (config == null || !config.isHybridLogicalTable()) {
      _boundaryMembers.remove(logical);
      super.buildRoutingForLogicalTable(logical);
      return;
    }
    List<String> members = new ArrayList<>(TimeBoundaryStrategyService.getInstance()
        .getTimeBoundaryStrategy(config.getTimeBoundaryConfig().getBoundaryStrategy())
        .getTimeBoundaryTableNames(config));
    _boundaryMembers.put(logical, members);
    for (String member : members) {
      try {
        if (!routingExists(member)) {
          buildRouting(member);
        }
      } catch (RuntimeException e) {
        LOGGER.error("Cannot build the routing of {} for the logical table {}", member, logical, e);
      }
    }
    if (members.stream().anyMatch(super::routingExists)) {
      buildPinotBoundaries(logical);
    }
  }

  /** Gives a boundary to the members that Pinot routes. It logs an error for each other member, and goes on. */
  private void buildPinotBoundaries(String logical) {
    synchronized (_logicalLock) {
      if (ZKMetadataProvider.isLogicalTableExists(_propertyStore, logical)) {
        super.buildRoutingForLogicalTable(logical);
      }
    }
  }

  /**
   * Pinot drops a member's boundary when it rebuilds the member, or removes its realtime half or another of its logical
   * tables. The caller holds a lock from before the drop, so that {@link #pinotBoundary} can wait for the repair.
   */
  private void restorePinotBoundaries(List<String> tables) {
    _boundaryMembers.forEach((logical, members) -> {
      if (tables.stream().filter(super::routingExists).anyMatch(members::contains)) {
        buildPinotBoundaries(logical);
      }
    });
  }

  private TimeBoundaryInfo pinotBoundary(String name) {
    TimeBoundaryInfo boundary = super.getTimeBoundaryInfo(name);
    if (boundary != null || !isBoundaryMember(name)) {
      return boundary;
    }
    synchronized (buildLock(name)) {
      synchronized (_logicalLock) {
        return super.getTimeBoundaryInfo(name);
      }
    }
  }

  @Override
  public void removeRoutingForLogicalTable(String logical) {
    synchronized (_logicalLock) {
      List<String> members = _boundaryMembers.getOrDefault(logical, List.of());
      _boundaryMembers.remove(logical);
      super.removeRoutingForLogicalTable(logical);
      restorePinotBoundaries(members);
    }
  }

  @Override
  public void refreshSegment(String name, String segment) {
    Table table = _tables.get(name);
    if (table == null || super.routingExists(name)) {
      super.refreshSegment(name, segment);
      return;
    }
    RouterException failure = _daemons.catchUp(table);
    if (failure != null) {
      LOGGER.warn("The refresh of segment {} is not confirmed. {}", segment, failure.getMessage());
    }
  }

  /** Asks whoever routes the table. Pinot's answer is void if the table has left it meanwhile. */
  private <T> T ask(String name, Function<Table, T> daemons, Supplier<T> pinot) {
    Table table = _tables.get(name);
    if (table != null) {
      return daemons.apply(table);
    }
    T answer = pinot.get();
    table = _tables.get(name);
    return table == null ? answer : daemons.apply(table);
  }

  @Override
  public boolean routingExists(String name) {
    return ask(name, table -> true, () -> super.routingExists(name));
  }

  @Override
  public boolean isTableDisabled(String name) {
    return ask(name, _daemons::isDisabled, () -> super.isTableDisabled(name));
  }

  @Override
  public RoutingTable getRoutingTable(BrokerRequest request, String name, long requestId) {
    return ask(name, table -> {
      RoutingTable route = _scans.route(table, request, requestId);
      _metrics.routed(route, Router.options(request));
      return route;
    }, () -> super.getRoutingTable(request, name, requestId));
  }

  @Override
  public List<String> getSegments(BrokerRequest request, String sampler) {
    return ask(request.getQuerySource().getTableName(), table -> _router.segments(table, request, sampler),
        () -> super.getSegments(request, sampler));
  }

  @Override
  public TimeBoundaryInfo getTimeBoundaryInfo(String name) {
    return ask(name, _router::boundary, () -> pinotBoundary(name));
  }

  @Override
  public TablePartitionInfo getTablePartitionInfo(String name) {
    return ask(name, _scans::partitionInfo, () -> super.getTablePartitionInfo(name));
  }

  @Override
  public TablePartitionReplicatedServersInfo getTablePartitionReplicatedServersInfo(String name) {
    return ask(name, table -> _router.partitions(table)._replicated,
        () -> super.getTablePartitionReplicatedServersInfo(name));
  }

  @Override
  public Set<String> getServingInstances(String name) {
    return ask(name, _router::serving, () -> super.getServingInstances(name));
  }

  @Override
  public Long getQueryTimeoutMs(String name) {
    return ask(name, table -> table._timeoutMs, () -> super.getQueryTimeoutMs(name));
  }
}
