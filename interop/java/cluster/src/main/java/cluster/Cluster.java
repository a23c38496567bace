package cluster;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import lines.JsonLines;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.common.utils.TarGzCompressionUtils;
import org.apache.pinot.controller.ControllerStarter;
import org.apache.pinot.segment.local.segment.creator.impl.SegmentIndexCreationDriverImpl;
import org.apache.pinot.segment.local.segment.readers.GenericRowRecordReader;
import org.apache.pinot.segment.spi.creator.SegmentGeneratorConfig;
import org.apache.pinot.server.starter.helix.HelixServerStarter;
import org.apache.pinot.spi.config.table.TableConfig;
import org.apache.pinot.spi.data.Schema;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.services.ServiceStartable;
import org.apache.pinot.spi.utils.JsonUtils;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** A whole Pinot cluster in one JVM. It starts and stops components and builds segments; REST does the rest. */
public final class Cluster {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final TypeReference<Map<String, Object>> FIELDS = new TypeReference<>() { };

  private final Map<String, ServiceStartable> _running = new HashMap<>();

  public static void main(String[] args) throws IOException {
    JsonLines.serve(new Cluster()::handle);
  }

  private Object handle(JsonNode request) throws Exception {
    String name = request.path("name").asText();
    switch (request.get("op").asText()) {
      case "zookeeper":
        return zookeeper(new File(request.get("dir").asText()));
      case "start":
        start(name, JSON.convertValue(request.get("config"), FIELDS));
        return null;
      case "stop":
        _running.remove(name).stop();
        return null;
      case "segment":
        return segment(name, request);
      case "publish":
        Stream.publish(rows(request));
        return null;
      default:
        throw new IllegalArgumentException("unknown op in " + request);
    }
  }

  /** Starts the ZooKeeper that this release of Pinot ships with, and returns its port. */
  private static int zookeeper(File dir) throws Exception {
    ServerCnxnFactory listener =
        ServerCnxnFactory.createFactory(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    listener.startup(new ZooKeeperServer(dir, dir, 3000));
    return listener.getLocalPort();
  }

  private void start(String instance, Map<String, Object> config) throws Exception {
    ServiceStartable component = switch (instance.split("_")[0]) {
      case "Controller" -> new ControllerStarter();
      case "Broker" -> new HelixBrokerStarter();
      case "Server" -> new HelixServerStarter();
      default -> throw new IllegalArgumentException("no such component: " + instance);
    };
    component.init(new PinotConfiguration(config));
    component.start();
    _running.put(instance, component);
  }

  /** Builds a segment and returns the path of its archive. */
  private static String segment(String name, JsonNode request) throws Exception {
    SegmentGeneratorConfig config = new SegmentGeneratorConfig(
        JsonUtils.jsonNodeToObject(request.get("table"), TableConfig.class),
        Schema.fromString(request.get("schema").toString()));
    config.setSegmentName(name);
    config.setOutDir(request.get("dir").asText());
    SegmentIndexCreationDriverImpl driver = new SegmentIndexCreationDriverImpl();
    driver.init(config, new GenericRowRecordReader(rows(request)));
    driver.build();
    File archive = new File(config.getOutDir(), name + ".tar.gz");
    TarGzCompressionUtils.createTarGzFile(driver.getOutputDirectory(), archive);
    return archive.getPath();
  }

  private static List<GenericRow> rows(JsonNode request) {
    List<GenericRow> rows = new ArrayList<>();
    for (JsonNode fields : request.get("rows")) {
      GenericRow row = new GenericRow();
      JSON.convertValue(fields, FIELDS).forEach(row::putValue);
      rows.add(row);
    }
    return rows;
  }
}
