package peer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import lines.JsonLines;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordSerializer;

/**
 * Helix's ZNRecordSerializer, for the tests of internal/serde. A request holds a znode's bytes. The answer says what
 * Helix read from them, and holds the bytes that Helix writes for that record.
 */
public final class Records {
  private Records() {
  }

  public static void main(String[] args) throws IOException {
    JsonLines.serve(request -> {
      ZNRecordSerializer serializer = new ZNRecordSerializer();
      ZNRecord read = (ZNRecord) serializer.deserialize(request.get("data").binaryValue());
      if (read == null) {
        return Map.of("read", "refused");
      }
      ZNRecord record = withoutNulls(read);
      return Map.of("read", describe(record), "written", serializer.serialize(record));
    });
  }

  /** Applies serde's rule for nulls, which Go's strings cannot hold, and sorts the keys. */
  private static ZNRecord withoutNulls(ZNRecord read) {
    ZNRecord record = new ZNRecord(read.getId() == null ? "" : read.getId());
    record.setSimpleFields(sorted(read.getSimpleFields(), value -> value));
    record.setMapFields(sorted(read.getMapFields(), map -> sorted(map, value -> value)));
    record.setListFields(sorted(read.getListFields(), list -> {
      List<String> copy = list == null ? new ArrayList<>() : new ArrayList<>(list);
      copy.replaceAll(value -> value == null ? "" : value);
      return copy;
    }));
    record.setRawPayload(read.getRawPayload());
    return record;
  }

  private static <V> Map<String, V> sorted(Map<String, V> map, Function<V, V> convert) {
    Map<String, V> result = new TreeMap<>();
    if (map != null) {
      map.forEach((key, value) -> result.compute(key, (k, v) -> convert.apply(value)));
    }
    return result;
  }

  private static String describe(ZNRecord record) {
    return "id=" + quote(record.getId())
        + " simple=" + describe(record.getSimpleFields(), Records::quote)
        + " maps=" + describe(record.getMapFields(), map -> describe(map, Records::quote))
        + " lists=" + describe(record.getListFields(),
            list -> list.stream().map(Records::quote).collect(Collectors.joining(",", "[", "]")))
        + (record.getRawPayload() == null ? "" : " payload=" + HexFormat.of().formatHex(record.getRawPayload()));
  }

  private static <V> String describe(Map<String, V> map, Function<V, String> value) {
    return map.entrySet().stream().map(entry -> quote(entry.getKey()) + ":" + value.apply(entry.getValue()))
        .collect(Collectors.joining(",", "{", "}"));
  }

  /** Spells out each UTF-16 code unit that is not plain ASCII, so that no JSON library stands between the two sides. */
  private static String quote(String text) {
    StringBuilder out = new StringBuilder("'");
    for (char c : text.toCharArray()) {
      out.append(c < ' ' || c > '~' || c == '\'' || c == '<' ? String.format("<%04x>", (int) c) : String.valueOf(c));
    }
    return out.append('\'').toString();
  }
}
