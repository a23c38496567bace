package peer;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import lines.JsonLines;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.pinot.broker.routing.tablesampler.TableSamplerFactory;
import org.apache.pinot.segment.spi.partition.PartitionFunction;
import org.apache.pinot.segment.spi.partition.PartitionFunctionFactory;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.eventlistener.query.BrokerQueryEventListenerFactory;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;

/** Serves Pinot's routing to the Go package interop/peer, which documents each operation. */
public final class Routing {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Broker _broker;
  private Side _pinot;
  private Side _plugin;

  private Routing() {
  }

  public static void main(String[] args) throws IOException {
    JsonLines.serve(new Routing()::handle);
  }

  private Object handle(JsonNode request) throws Exception {
    String table = request.path("table").asText();
    String sql = request.path("sql").asText();
    Side side = request.path("plugin").asBoolean() ? _plugin : _pinot;
    return switch (request.path("op").asText()) {
      case "open" -> open(request, side);
      case "tell" -> Meter.measure(0, run -> request.path("events").forEach(side::tell));
      case "ask" -> side.ask(sql, request.path("requestId").asLong(), request.path("debug").asBoolean());
      case "states" -> _broker.states(table, request.path("sampler").asText());
      case "boundary" -> side.queries().boundary(table);
      case "partitionInfo" -> side.partitions(table);
      case "facts" -> side.facts(table, request.path("sampler").asText());
      case "partition" -> partition(request);
      case "time" -> Meter.measure(request.path("nanos").asLong(),
          run -> side._manager.getRoutingTable(CalciteSqlCompiler.compileToBrokerRequest(sql), run));
      case "cpu" -> Meter.cpuNanos();
      case "liveHeap" -> Meter.liveHeap();
      default -> throw new IllegalArgumentException("unknown op " + request.path("op"));
    };
  }

  private Object open(JsonNode request, Side earlier) throws Exception {
    if (_pinot == null && _plugin == null) {
      TableSamplerFactory.init(new PinotConfiguration());
      BrokerQueryEventListenerFactory.init(new PinotConfiguration());
    }
    if (earlier != null) {
      earlier.close();
    }
    String address = request.path("address").asText();
    String cluster = request.path("cluster").asText();
    Map<String, Object> settings = JSON.convertValue(request.get("config"), new TypeReference<>() { });
    PinotConfiguration config = new PinotConfiguration(settings == null ? Map.of() : settings);
    if (request.path("plugin").asBoolean()) {
      _plugin = Plugin.open(address, cluster, config);
      return null;
    }
    HelixManager helix = HelixManagerFactory.getZKHelixManager(cluster, "peer", InstanceType.SPECTATOR, address);
    helix.connect();
    _broker = new Broker(helix, config);
    _pinot = new Side(_broker, helix, config);
    return null;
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
