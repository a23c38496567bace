package peer;

import com.google.common.collect.Sets;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.helix.HelixManager;
import org.apache.pinot.broker.routing.instanceselector.SegmentStates;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;

/** Pinot's routing manager, unchanged, with ways to see what it holds and what it answers. */
final class Broker extends BrokerRoutingManager {
  /** One server's share of a route. */
  record Server(String instance, String host, int port, int grpcPort, List<String> segments,
      List<String> optionalSegments) {
  }

  /** One physical table's route, and the segments that its pruners kept. */
  record Route(String table, List<Server> servers, List<String> unavailableSegments, int numPrunedSegments,
      List<String> kept) {
  }

  /** What the instance selector knows of a segment. A candidate maps to whether it is ready. */
  record State(Map<String, Boolean> candidates, boolean unavailable, boolean isNew, boolean alwaysPruned) {
  }

  /** One partition of the partition info. */
  record Partition(List<String> segments, Collection<String> replicatedSegments, Collection<String> servers) {
  }

  /** A table's partition info. */
  record Partitions(List<Partition> partitions, List<String> invalid) {
  }

  private List<Route> _recorded;

  Broker(HelixManager helix, PinotConfiguration config) {
    super(BrokerMetrics.get(), new ServerRoutingStatsManager(config, BrokerMetrics.get()), config);
    init(helix);
  }

  /** Adds each route to the list from now on, whoever asks for it; null ends that. */
  void recordTo(List<Route> routes) {
    _recorded = routes;
  }

  @Override
  public RoutingTable getRoutingTable(BrokerRequest request, String table, long requestId) {
    RoutingTable routing = super.getRoutingTable(request, table, requestId);
    if (_recorded != null && routing != null) {
      List<Server> servers = new ArrayList<>();
      routing.getServerInstanceToSegmentsMap().forEach((server, share) -> servers.add(new Server(server.getInstanceId(),
          server.getHostname(), server.getPort(), server.getGrpcPort(), share.getSegments(),
          share.getOptionalSegments())));
      BrokerRequest physical = request.deepCopy(); // The request may name a logical table.
      physical.getQuerySource().setTableName(table);
      _recorded.add(new Route(table, servers, routing.getUnavailableSegments(), routing.getNumPrunedSegments(),
          getSegments(physical)));
    }
    return routing;
  }

  /** Reads the selector's private state: balanced picks follow hash order, so only candidates can be compared. */
  Map<String, State> states(String table, String sampler) throws IllegalAccessException {
    Object entry = ((Map<?, ?>) _routingEntryMap).get(table);
    Object sampled = ((Map<?, ?>) field(entry, "_samplerInfos")).get(sampler);
    Object selector = field(sampled != null ? sampled : entry, "_instanceSelector");
    SegmentStates states = (SegmentStates) field(selector, "_segmentStates");
    Map<?, ?> fresh = (Map<?, ?>) field(selector, "_newSegmentStateMap");
    Map<String, State> result = new TreeMap<>();
    List<String> kept = getSegments(CalciteSqlCompiler.compileToBrokerRequest("SELECT * FROM " + table), sampler);
    for (Object key : Sets.union(fresh.keySet(), ((Map<?, ?>) field(selector, "_oldSegmentCandidatesMap")).keySet())) {
      String segment = (String) key;
      Map<String, Boolean> candidates = new TreeMap<>();
      if (states.getCandidates(segment) != null) {
        states.getCandidates(segment).forEach(each -> candidates.put(each.getInstance(), each.isOnline()));
      }
      boolean unavailable = states.getUnavailableSegments().contains(segment);
      result.put(segment, new State(candidates, unavailable, fresh.containsKey(segment), !kept.contains(segment)));
    }
    return result;
  }

  private static Object field(Object owner, String name) throws IllegalAccessException {
    Field field = FieldUtils.getField(owner.getClass(), name, true);
    return field.get(owner);
  }

  Partitions partitions(String table) {
    TablePartitionReplicatedServersInfo replicated = getTablePartitionReplicatedServersInfo(table);
    if (replicated == null) {
      return null;
    }
    List<Partition> partitions = new ArrayList<>();
    for (List<String> segments : getTablePartitionInfo(table).getSegmentsByPartition()) {
      TablePartitionReplicatedServersInfo.PartitionInfo info = replicated.getPartitionInfoMap()[partitions.size()];
      partitions.add(info == null ? new Partition(segments, List.of(), List.of())
          : new Partition(segments, info._segments, info._fullyReplicatedServers));
    }
    return new Partitions(partitions, replicated.getSegmentsWithInvalidPartition());
  }
}
