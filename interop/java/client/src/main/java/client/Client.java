package client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import lines.JsonLines;
import org.apache.pinot.client.Connection;
import org.apache.pinot.client.ConnectionFactory;
import org.apache.pinot.client.ResultSet;

/** Runs queries with Pinot's Java client at the HOST:PORT in its argument, and returns their rows as numbers. */
public final class Client {
  private final String _address;
  private Connection _connection;

  private Client(String address) {
    _address = address;
  }

  public static void main(String[] args) throws IOException {
    JsonLines.serve(new Client(args[0])::query);
  }

  private Object query(JsonNode sql) {
    if (_connection == null) {
      _connection = ConnectionFactory.fromHostList(_address);
    }
    ResultSet result = _connection.execute(sql.asText()).getResultSet(0);
    List<long[]> rows = new ArrayList<>();
    for (int r = 0; r < result.getRowCount(); r++) {
      long[] row = new long[result.getColumnCount()];
      for (int c = 0; c < row.length; c++) {
        row[c] = result.getLong(r, c);
      }
      rows.add(row);
    }
    return rows;
  }
}
