package node;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.UUID;
import org.apache.helix.HelixDataAccessor;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.helix.PropertyKey;
import org.apache.helix.model.LiveInstance;
import org.apache.helix.model.Message;
import org.apache.helix.model.StateModelDefinition;
import org.apache.pinot.common.messages.RoutingTableRebuildMessage;
import org.apache.pinot.common.messages.SegmentRefreshMessage;
import org.apache.pinot.controller.helix.core.PinotHelixBrokerResourceOnlineOfflineStateModelGenerator;
import org.apache.pinot.spi.utils.CommonConstants.Helix;

/**
 * Sends brokers the Helix messages that a controller would. A real controller would also rewrite the external view of
 * a table whose servers do not exist.
 */
final class StubController {
  private StateModelDefinition states;
  private HelixManager helix;
  private HelixDataAccessor znodes;
  private PropertyKey.Builder keys;

  Object handle(JsonNode request) throws Exception {
    String broker = request.path("instance").asText();
    String table = request.path("table").asText();
    String what = request.path("what").asText();
    switch (what) {
      case "connect" -> connect(request.path("zooKeeper").asText(), request.path("cluster").asText());
      case "assign" -> send(broker, table, goOnline());
      case "refresh" -> send(broker, table, new SegmentRefreshMessage(table, request.path("segment").asText()));
      case "rebuild" -> send(broker, table, new RoutingTableRebuildMessage(table));
      case "pending" -> {
        return znodes.getChildNames(keys.messages(broker)).size(); // A broker deletes a message that it has handled.
      }
      default -> throw new IllegalArgumentException("unknown request: " + what);
    }
    return null;
  }

  private void connect(String zooKeeper, String cluster) throws Exception {
    helix = HelixManagerFactory.getZKHelixManager(cluster, "Controller_stub", InstanceType.ADMINISTRATOR, zooKeeper);
    helix.connect();
    znodes = helix.getHelixDataAccessor();
    keys = znodes.keyBuilder();
    states = PinotHelixBrokerResourceOnlineOfflineStateModelGenerator.generatePinotStateModelDefinition();
    znodes.setProperty(keys.stateModelDef(states.getId()), states);
  }

  private Message goOnline() {
    Message message = new Message(Message.MessageType.STATE_TRANSITION, UUID.randomUUID().toString());
    message.setStateModelDef(states.getId());
    message.setStateModelFactoryName("DEFAULT");
    message.setFromState("OFFLINE");
    message.setToState("ONLINE");
    return message;
  }

  private void send(String broker, String table, Message message) {
    LiveInstance live = znodes.getProperty(keys.liveInstance(broker));
    message.setSrcName(helix.getInstanceName());
    message.setSrcSessionId(helix.getSessionId());
    message.setTgtName(broker);
    message.setTgtSessionId(live.getEphemeralOwner());
    message.setResourceName(Helix.BROKER_RESOURCE_INSTANCE);
    message.setPartitionName(table);
    if (!znodes.setProperty(keys.message(broker, message.getId()), message)) {
      throw new IllegalStateException("cannot write a message to " + broker);
    }
  }
}
