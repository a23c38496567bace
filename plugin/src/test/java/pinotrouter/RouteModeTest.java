package pinotrouter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.api.listeners.ExternalViewChangeListener;
import org.apache.helix.model.ExternalView;
import org.apache.pinot.broker.routing.instanceselector.BalancedInstanceSelector;
import org.apache.pinot.broker.routing.tablesampler.FirstNSegmentsTableSampler;
import org.apache.pinot.common.config.provider.TableCache;
import org.apache.pinot.common.config.provider.ZkTableCache;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.core.routing.LogicalTableRouteInfo;
import org.apache.pinot.core.routing.LogicalTableRouteProvider;
import org.apache.pinot.spi.config.table.RoutingConfig;
import org.apache.pinot.spi.config.table.sampler.TableSamplerConfig;
import org.apache.pinot.spi.data.PhysicalTableConfig;
import org.apache.pinot.spi.data.TimeBoundaryConfig;
import org.apache.pinot.spi.utils.builder.LogicalTableConfigBuilder;
import org.apache.pinot.spi.utils.builder.TableConfigBuilder;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class RouteModeTest extends ClusterFixture {
  private static final UnaryOperator<TableConfigBuilder> OWN_SELECTOR = config ->
      config.setRoutingConfig(new RoutingConfig(null, null, BalancedInstanceSelector.class.getName(), null));

  private String boundary(String name) {
    return _manager.getTimeBoundaryInfo(name).getTimeValue();
  }

  /** Joins offline tables to r_REALTIME, at the least of their boundaries. */
  private void addLogicalTable(String name, String... offline) {
    Map<String, PhysicalTableConfig> members = Stream.concat(Stream.of(offline), Stream.of("r_REALTIME"))
        .collect(Collectors.toMap(member -> member, member -> new PhysicalTableConfig()));
    ZKMetadataProvider.setLogicalTableConfig(_spectator.getHelixPropertyStore(), new LogicalTableConfigBuilder()
        .setTableName(name).setBrokerTenant("DefaultTenant").setRefOfflineTableName(offline[0])
        .setRefRealtimeTableName("r_REALTIME").setPhysicalTableConfigMap(members)
        .setTimeBoundaryConfig(new TimeBoundaryConfig("min", Map.of("includedTables", List.of(offline)))).build());
    _manager.buildRoutingForLogicalTable(name);
  }

  /** The assignments that ZooKeeper holds a watch on. */
  private Set<String> watched() {
    return _zooKeeper.getZKDatabase().getDataTree().getWatchesByPath().toMap().keySet().stream()
        .filter(path -> path.matches("/" + _spectator.getClusterName() + "/(IDEALSTATES|EXTERNALVIEW).*"))
        .map(path -> path.substring(path.lastIndexOf('/') + 1)).collect(Collectors.toSet());
  }

  @Test
  void aDaemonsTableIsBuiltRefreshedAndRemovedWithoutItsAssignment() throws Exception {
    startBroker();
    configure("t_OFFLINE", config -> config); // It has no ideal state, so any read of that would fail.
    assertEquals(Call.CATCH_UP, _second.last()._flags);
    assertEquals("first", route("t_OFFLINE"));
    _manager.refreshSegment("t_OFFLINE", "s");
    assertEquals(List.of(Call.CATCH_UP, 0, Call.CATCH_UP),
        _first._requests.stream().map(request -> request._flags).collect(Collectors.toList()));
    _first._flags = Status.DISABLED;
    await("a poll brings the flag", () -> _manager.isTableDisabled("t_OFFLINE"));
    _manager.removeRouting("t_OFFLINE");
    assertFalse(_manager.routingExists("t_OFFLINE"));
    assertNull(route("t_OFFLINE"));
    assertFails(IllegalStateException.class, () -> _manager.buildRouting("typo_OFFLINE"), "table config");
  }

  @Test
  void anUnlistedTableFollowsChangesAndSurvivesTheDaemonsAndANewSession() throws Exception {
    startBroker("tables=t");
    addTable("t_OFFLINE");
    addTable("u_OFFLINE");
    await("the watches are set", () -> watched().equals(Set.of("brokerResource", "u_OFFLINE")));
    stopDaemons();
    assign("u_OFFLINE", "a", "b");
    await("Pinot sees the change", () -> route("u_OFFLINE").equals("a,b"));

    String session = _spectator.getSessionId();
    _zooKeeper.expire(Long.parseUnsignedLong(session, 16));
    await("there is a new session", () -> _spectator.isConnected() && !session.equals(_spectator.getSessionId()));
    assign("u_OFFLINE", "c");
    await("Pinot sees the change", () -> route("u_OFFLINE").equals("c"));
    _now.addAndGet(60_000);
    assertTrue(_manager.isReady());
    assertFails(RouterException.class, () -> route("t_OFFLINE"), _first.url());
  }

  @Test
  void aChangeOfTheBrokersViewWakesTheQuotaManager() throws Exception {
    startBroker();
    await("the watch is set", () -> watched().contains("brokerResource"));
    AtomicInteger wakes = new AtomicInteger();
    ExternalViewChangeListener listener = (views, context) -> wakes.incrementAndGet();
    _spectator.addExternalViewChangeListener(listener);
    for (int i = 0; i < 3; i++) {
      int before = wakes.get();
      _helix.setProperty(_helix.keyBuilder().externalView("brokerResource"), new ExternalView("brokerResource"));
      await("it is woken", () -> wakes.get() > before);
    }
  }

  @Test
  void theSpectatorsSyncsAreRecorded() throws Exception {
    startBroker();
    await("two syncs lie apart", () -> {
      _now.incrementAndGet();
      return _spectator._syncs.succeededForMs() > 0;
    });
  }

  @Test
  void withNoDaemonABuildEndsAndTheBrokerIsUnreadyUntilOneAnswers() throws Exception {
    startBroker();
    _first._error = "notFollowed";
    _second._error = "notFollowed";
    _first._onRequest = request -> _now.addAndGet(20_000);
    addTable("t_OFFLINE");
    assertTrue(_manager.routingExists("t_OFFLINE"));
    assertFalse(_manager.isReady());
    assertFails(RouterException.class, () -> route("t_OFFLINE"), "notFollowed");
    _second._error = null;
    await("it is ready", _manager::isReady);
    assertEquals("second", route("t_OFFLINE"));
  }

  @Test
  void aHybridTableMovesWholeEitherWayAndIsRoutedThroughout() throws Exception {
    startBroker();
    _first._boundary = 20;
    addTable("t_OFFLINE");
    assertNull(_manager.getTimeBoundaryInfo("t_OFFLINE"), "a lone offline table has no boundary");
    addTable("t_REALTIME");
    AtomicBoolean done = new AtomicBoolean();
    CompletableFuture<Void> queries = CompletableFuture.runAsync(() -> {
      while (!done.get()) {
        assertTrue(_manager.routingExists("t_REALTIME"));
        assertTrue(Set.of("20", "99").contains(boundary("t_OFFLINE")));
        assertTrue(Set.of("first", "pinot").contains(route("t_OFFLINE")));
      }
    });
    for (int i = 0; i < 5; i++) {
      configure("t_REALTIME", OWN_SELECTOR);
      assertEquals("pinot pinot 99", route("t_OFFLINE") + " " + route("t_REALTIME") + " " + boundary("t_OFFLINE"));
      configure("t_REALTIME", config -> config);
      assertEquals("first first 20", route("t_OFFLINE") + " " + route("t_REALTIME") + " " + boundary("t_OFFLINE"));
      assertEquals(0, metric("routerPinotTables"));
    }
    done.set(true);
    queries.get();
  }

  @Test
  void onlyASamplerClassKeepsATableWithPinotWhichGoesOnIfNoDaemonTakesOver() throws Exception {
    startBroker();
    addTable("t_OFFLINE");
    for (String type : List.of(" FirstN", FirstNSegmentsTableSampler.class.getName())) {
      configure("t_OFFLINE", config ->
          config.setTableSamplers(List.of(new TableSamplerConfig("small", type, Map.of("numSegments", "1")))));
      assertEquals(type.contains(".") ? "pinot" : "first", route("t_OFFLINE"));
    }
    stopDaemons();
    await("no daemon is up", () -> metric("routerDaemonsUp") == 0);
    _now.addAndGet(30_000);
    configure("t_OFFLINE", config -> config);
    assertEquals("pinot", route("t_OFFLINE"));
  }

  @Test
  void aLogicalTableTakesBoundariesFromBothKindsOfMember() throws Exception {
    startBroker("tables=t,r");
    _first._boundary = 20;
    List.of("t_OFFLINE", "u_OFFLINE", "r_REALTIME").forEach(this::addTable);
    _manager.removeRouting("t_OFFLINE");
    addLogicalTable("all", "t_OFFLINE", "u_OFFLINE");
    assertEquals("20 99", boundary("t_OFFLINE") + " " + boundary("u_OFFLINE"));
    configure("t_OFFLINE", OWN_SELECTOR);
    assertEquals("99", boundary("t_OFFLINE"));
    configure("t_OFFLINE", config -> config);
    assertEquals("20", boundary("t_OFFLINE"));
    _manager.removeRoutingForLogicalTable("all");
    assertNull(_manager.getTimeBoundaryInfo("t_OFFLINE"));
    assertNull(_manager.getTimeBoundaryInfo("u_OFFLINE"));
  }

  @Test
  void overlappingQueriesOfLogicalTablesEachGetTheirOwnBoundary() throws Exception {
    startBroker("tables=t,r");
    _first._boundary = 20;
    List.of("t_OFFLINE", "u_OFFLINE", "r_REALTIME").forEach(this::addTable);
    addLogicalTable("early", "t_OFFLINE");
    addLogicalTable("late", "u_OFFLINE");
    TableCache cache = new ZkTableCache(_spectator.getHelixPropertyStore(), false);
    LogicalTableRouteProvider provider = new LogicalTableRouteProvider();
    LogicalTableRouteInfo early = new LogicalTableRouteInfo();
    LogicalTableRouteInfo late = new LogicalTableRouteInfo();
    provider.fillTableConfigMetadata(early, "early", cache);
    provider.fillTableConfigMetadata(late, "late", cache);
    provider.fillRouteMetadata(early, _manager);
    provider.fillRouteMetadata(late, _manager);
    assertEquals("20", early.getTimeBoundaryInfo().getTimeValue());
    assertEquals("99", late.getTimeBoundaryInfo().getTimeValue());
  }

  static Stream<Named<Consumer<RouteModeTest>>> changesThatDropABoundary() {
    return Stream.of(Named.of("a rebuild", test -> test.configure("u_OFFLINE", config -> config)),
        Named.of("its realtime half goes", test -> {
          test.addTable("u_REALTIME");
          test._manager.removeRouting("u_REALTIME");
        }),
        Named.of("another logical table goes", test -> {
          test.addLogicalTable("other", "u_OFFLINE");
          test._manager.removeRoutingForLogicalTable("other");
        }));
  }

  @ParameterizedTest
  @MethodSource("changesThatDropABoundary")
  void aMemberThatPinotRoutesNeverLacksItsBoundary(Consumer<RouteModeTest> change) throws Exception {
    startBroker("tables=r");
    List.of("u_OFFLINE", "r_REALTIME").forEach(this::addTable);
    addLogicalTable("all", "u_OFFLINE");
    CompletableFuture<Void> changes = CompletableFuture.runAsync(() -> {
      for (int i = 0; i < 10; i++) {
        change.accept(this);
      }
    });
    int missing = 0;
    while (!changes.isDone()) {
      if (_manager.getTimeBoundaryInfo("u_OFFLINE") == null) {
        missing++;
      }
    }
    changes.get();
    assertEquals(0, missing);
    assertEquals("99", boundary("u_OFFLINE"));
  }

  @Test
  void theDaemonIsToldOfTheServersThatPinotWouldUse() throws Exception {
    startBroker();
    addTable("t_OFFLINE");
    String other = "Server_b_1";
    setServer(other, true);
    assertServers(SERVER, other);
    _manager.excludeServerFromRouting(other);
    assertServers(SERVER);
    setServer(other, true);
    assertServers(SERVER);
    _manager.includeServerToRouting(other);
    assertServers(SERVER, other);
    _manager.excludeServerFromRouting(other);
    setServer(other, false);
    assertServers(SERVER);
    setServer(other, true);
    assertServers(SERVER, other);
  }

  private void setServer(String id, boolean enabled) {
    putServer(id, enabled);
    _manager.processClusterChange(ChangeType.INSTANCE_CONFIG);
  }

  private void assertServers(String... ids) {
    route("t_OFFLINE");
    assertEquals(List.of(ids), _first.last()._servers);
  }
}
