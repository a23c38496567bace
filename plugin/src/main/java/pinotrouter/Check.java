package pinotrouter;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Tells whether the plug-in fits the Pinot on the class path. The plug-in overrides a class, not an interface meant for
 * it. A routing method that it does not know would look in Pinot's empty map and answer "no such table".
 */
public final class Check {
  private static final String MANAGER = "org.apache.pinot.broker.routing.manager.BrokerRoutingManager";
  private static final String STARTER = "org.apache.pinot.broker.broker.helix.BaseBrokerStarter";
  private static final List<String> HOOKS = List.of("initRoutingManager", "initSpectatorHelixManager");

  /** Methods that route mode overrides. */
  static final Set<String> OVERRIDDEN = Set.of("buildRouting(String)", "buildRoutingForLogicalTable(String)",
      "excludeServerFromRouting(String)", "getQueryTimeoutMs(String)", "getRoutingTable(BrokerRequest, String, long)",
      "getSegments(BrokerRequest, String)", "getServingInstances(String)", "getTablePartitionInfo(String)",
      "getTablePartitionReplicatedServersInfo(String)", "getTimeBoundaryInfo(String)", "includeServerToRouting(String)",
      "isTableDisabled(String)", "processClusterChange(ChangeType)", "refreshSegment(String, String)",
      "removeRouting(String)", "removeRoutingForLogicalTable(String)", "routingExists(String)", "stop()");
  /** Methods that call one of those, or that need no table that the daemons route. */
  private static final Set<String> INHERITED = Set.of("getEnabledServerInstanceMap()",
      "getRoutingTable(BrokerRequest, long)", "getSegments(BrokerRequest)", "init(HelixManager)",
      "processSegmentAssignmentChangeInternal()", "setServerReenableCallback(Consumer)");

  private Check() {
  }

  public static void main(String[] args) {
    try {
      requireFit();
      System.out.println("The pinot-router plug-in " + Hello.RELEASE + " fits this Pinot.");
    } catch (IllegalStateException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }

  static void requireFit() {
    try {
      requireKnownMethods(Class.forName(MANAGER));
      Class<?> starter = Class.forName(STARTER);
      for (String hook : HOOKS) {
        // Unlike reflection, this does not load the types of the starter's other methods.
        MethodHandles.privateLookupIn(starter, MethodHandles.lookup())
            .findVirtual(starter, hook, MethodType.methodType(void.class));
      }
      BoundaryStrategies.requireFit();
    } catch (NoSuchMethodException e) {
      throw misfit("Its broker lacks a method that the plug-in overrides: " + e.getMessage());
    } catch (ReflectiveOperationException | LinkageError | ServiceConfigurationError e) {
      throw misfit("It needs all the jars of Pinot 1.5 or later on the class path: " + e);
    }
  }

  static void requireKnownMethods(Class<?> manager) {
    List<Method> methods = new ArrayList<>(List.of(manager.getMethods()));
    for (Class<?> type = manager; type != null; type = type.getSuperclass()) {
      methods.addAll(List.of(type.getDeclaredMethods()));
    }
    Set<String> unknown = new TreeSet<>();
    for (Method method : methods) {
      boolean isInternal = (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC)) != 0 || method.isSynthetic();
      if (!isInternal && method.getDeclaringClass() != Object.class) {
        unknown.add(signature(method));
      }
    }
    unknown.removeAll(OVERRIDDEN);
    unknown.removeAll(INHERITED);
    if (!unknown.isEmpty()) {
      throw misfit("Its routing manager has methods that the plug-in does not know, and that could lose rows: "
          + String.join(", ", unknown) + ". Use a later plug-in, or remove pinot.broker.startable.class.");
    }
  }

  static String signature(Method method) {
    return Arrays.stream(method.getParameterTypes()).map(Class::getSimpleName)
        .collect(Collectors.joining(", ", method.getName() + "(", ")"));
  }

  static IllegalStateException misfit(String why) {
    return new IllegalStateException("The pinot-router plug-in " + Hello.RELEASE + " does not fit this Pinot. " + why);
  }
}
