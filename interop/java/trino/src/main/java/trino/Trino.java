package trino;

import com.fasterxml.jackson.databind.JsonNode;
import io.trino.plugin.pinot.PinotPlugin;
import io.trino.testing.MaterializedRow;
import io.trino.testing.StandaloneQueryRunner;
import io.trino.testing.TestingSession;
import java.io.IOException;
import java.util.Map;
import lines.JsonLines;

/** A Trino server with a Pinot catalog on the controller URL in its argument. It runs queries and returns rows. */
public final class Trino {
  private final String _controller;
  private StandaloneQueryRunner _server;

  private Trino(String controller) {
    _controller = controller;
  }

  public static void main(String[] args) throws IOException {
    JsonLines.serve(new Trino(args[0])::query);
  }

  private Object query(JsonNode sql) {
    if (_server == null) {
      _server = new StandaloneQueryRunner(
          TestingSession.testSessionBuilder().setCatalog("pinot").setSchema("default").build());
      _server.installPlugin(new PinotPlugin());
      // Over gRPC Trino expects every server on the same port, which servers on one host cannot have.
      _server.createCatalog("pinot", "pinot",
          Map.of("pinot.controller-urls", _controller, "pinot.grpc.enabled", "false"));
    }
    return _server.execute(sql.asText()).getMaterializedRows().stream().map(MaterializedRow::getFields).toList();
  }
}
