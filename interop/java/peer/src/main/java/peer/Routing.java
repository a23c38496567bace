package peer;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import lines.JsonLines;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.pinot.broker.routing.tablesampler.TableSamplerFactory;
import org.apache.pinot.common.config.provider.ZkTableCache;
import org.apache.pinot.segment.spi.partition.PartitionFunction;
import org.apache.pinot.segment.spi.partition.PartitionFunctionFactory;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.eventlistener.query.BrokerQueryEventListenerFactory;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;

/** Serves Pinot's routing to the Go package interop/peer, which documents each operation. */
public final class Routing {
  /** The routes of one query, and the error codes of its response or the exception that ended it. */
  record Answer(List<Broker.Route> tables, List<Integer> codes, String failure) {
  }

  private static final ObjectMapper JSON = new ObjectMapper();

  private HelixManager _helix;
  private PinotConfiguration _config;
  private Broker _broker;
  private Queries _queries;

  private Routing() {
  }

  public static void main(String[] args) throws IOException {
    JsonLines.serve(new Routing()::handle);
  }

  private Object handle(JsonNode request) throws Exception {
    String table = request.path("table").asText();
    String sql = request.path("sql").asText();
    return switch (request.path("op").asText()) {
      case "open" -> open(request);
      case "tell" -> Meter.measure(0, run -> request.path("events").forEach(this::tell));
      case "ask" -> ask(sql, request.path("requestId").asLong(), request.path("debug").asBoolean());
      case "states" -> _broker.states(table, request.path("sampler").asText());
      case "boundary" -> queries().boundary(table);
      case "partitionInfo" -> _broker.partitions(table);
      case "partition" -> partition(request);
      case "time" -> Meter.measure(request.path("nanos").asLong(),
          run -> _broker.getRoutingTable(CalciteSqlCompiler.compileToBrokerRequest(sql), run));
      case "liveHeap" -> Meter.liveHeap();
      default -> throw new IllegalArgumentException("unknown op " + request.path("op"));
    };
  }

  private Object open(JsonNode request) throws Exception {
    if (_helix == null) {
      TableSamplerFactory.init(new PinotConfiguration());
      BrokerQueryEventListenerFactory.init(new PinotConfiguration());
    } else {
      _helix.disconnect();
      _broker.stop();
    }
    _helix = HelixManagerFactory.getZKHelixManager(request.path("cluster").asText(), "peer", InstanceType.SPECTATOR,
        request.path("address").asText());
    _helix.connect();
    Map<String, Object> settings = JSON.convertValue(request.get("config"), new TypeReference<>() { });
    _config = new PinotConfiguration(settings == null ? Map.of() : settings);
    _broker = new Broker(_helix, _config);
    _queries = null;
    return null;
  }

  private void tell(JsonNode event) {
    String table = event.path("table").asText();
    switch (event.path("kind").asText()) {
      case "servers" -> _broker.processClusterChange(ChangeType.INSTANCE_CONFIG);
      case "assignment" -> _broker.processClusterChange(ChangeType.EXTERNAL_VIEW);
      case "refresh" -> _broker.refreshSegment(table, event.path("segment").asText());
      case "build" -> {
        _broker.buildRouting(table);
        // Pinot skips a build that starts in the same millisecond as the last.
        for (long built = System.currentTimeMillis(); System.currentTimeMillis() == built;) {
          LockSupport.parkNanos(100_000);
        }
      }
      case "buildLogical" -> _broker.buildRoutingForLogicalTable(table);
      case "remove" -> _broker.removeRouting(table);
      case "configs" -> _queries = null;
      default -> throw new IllegalArgumentException("unknown event " + event);
    }
  }

  /** A table cache catches up in the background, so a change of configs is met with a new one. */
  private Queries queries() {
    if (_queries == null) {
      _queries = new Queries(_config, _broker, new ZkTableCache(_helix.getHelixPropertyStore(), true));
    }
    return _queries;
  }

  private Answer ask(String sql, long requestId, boolean debug) {
    List<Broker.Route> routes = new ArrayList<>();
    _broker.recordTo(routes);
    try {
      if (debug) {
        _broker.getRoutingTable(CalciteSqlCompiler.compileToBrokerRequest(sql), requestId);
        return new Answer(routes, List.of(), null);
      }
      return new Answer(routes, queries().run(sql, requestId), null);
    } catch (Exception failure) {
      return new Answer(List.of(), List.of(), failure.toString());
    } finally {
      _broker.recordTo(null);
    }
  }

  private static List<Integer> partition(JsonNode request) {
    JsonNode spec = request.get("function");
    Map<String, String> config = JSON.convertValue(spec.get("functionConfig"), new TypeReference<>() { });
    PartitionFunction function = PartitionFunctionFactory.getPartitionFunction(spec.path("functionName").asText(),
        spec.path("numPartitions").asInt(), config);
    List<Integer> partitions = new ArrayList<>();
    request.path("values").forEach(value -> partitions.add(function.getPartition(value.asText())));
    return partitions;
  }
}
