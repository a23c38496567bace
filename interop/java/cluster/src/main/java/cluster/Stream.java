package cluster;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.stream.LongMsgOffset;
import org.apache.pinot.spi.stream.MessageBatch;
import org.apache.pinot.spi.stream.OffsetCriteria;
import org.apache.pinot.spi.stream.PartitionLevelConsumer;
import org.apache.pinot.spi.stream.StreamConsumerFactory;
import org.apache.pinot.spi.stream.StreamLevelConsumer;
import org.apache.pinot.spi.stream.StreamMessageDecoder;
import org.apache.pinot.spi.stream.StreamMetadataProvider;
import org.apache.pinot.spi.stream.StreamPartitionMsgOffset;

/** A stream of one partition in this JVM's memory, which gives a realtime table its rows with no Kafka. */
public final class Stream extends StreamConsumerFactory {
  private static final List<GenericRow> ROWS = new CopyOnWriteArrayList<>();

  static void publish(List<GenericRow> rows) {
    ROWS.addAll(rows);
  }

  @Override
  public PartitionLevelConsumer createPartitionLevelConsumer(String client, int partition) {
    return new Partition();
  }

  @Override
  public StreamLevelConsumer createStreamLevelConsumer(String client, String table, Set<String> fields, String group) {
    throw new UnsupportedOperationException("only low-level consumers");
  }

  @Override
  public StreamMetadataProvider createPartitionMetadataProvider(String client, int partition) {
    return new Partition();
  }

  @Override
  public StreamMetadataProvider createStreamMetadataProvider(String client) {
    return new Partition();
  }

  /** The one partition. */
  private static final class Partition implements PartitionLevelConsumer, StreamMetadataProvider {
    @Override
    public int fetchPartitionCount(long timeoutMs) {
      return 1;
    }

    @Override
    public StreamPartitionMsgOffset fetchStreamPartitionOffset(OffsetCriteria criteria, long timeoutMs) {
      return new LongMsgOffset(criteria.isSmallest() ? 0 : ROWS.size());
    }

    @Override
    @SuppressWarnings("deprecation") // It is the one method that an implementation must have.
    public MessageBatch<GenericRow> fetchMessages(long start, long end, int timeoutMs) {
      return new Batch((int) start, (int) (Math.min(end, ROWS.size()) - start));
    }

    @Override
    public void close() {
    }
  }

  /** A run of the rows. */
  private record Batch(int start, int count) implements MessageBatch<GenericRow> {
    @Override
    public int getMessageCount() {
      return count;
    }

    @Override
    public GenericRow getMessageAtIndex(int i) {
      return ROWS.get(start + i);
    }

    @Override
    public int getMessageOffsetAtIndex(int i) {
      return 0;
    }

    @Override
    public int getMessageLengthAtIndex(int i) {
      return 0;
    }

    @Override
    @SuppressWarnings("deprecation") // As above.
    public long getNextStreamMessageOffsetAtIndex(int i) {
      return start + i + 1;
    }
  }

  /** The messages are rows already. */
  public static final class Decoder implements StreamMessageDecoder<GenericRow> {
    @Override
    public void init(Map<String, String> properties, Set<String> fields, String topic) {
    }

    @Override
    public GenericRow decode(GenericRow message, GenericRow row) {
      row.init(message);
      return row;
    }

    @Override
    public GenericRow decode(GenericRow message, int offset, int length, GenericRow row) {
      return decode(message, row);
    }
  }
}
