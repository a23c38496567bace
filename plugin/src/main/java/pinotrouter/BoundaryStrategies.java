package pinotrouter;

import java.lang.reflect.Constructor;
import java.util.AbstractMap;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.ServiceLoader.Provider;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryStrategy;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryStrategyService;

/**
 * The time boundary strategies of logical tables, by name. Each lookup makes a new one.
 *
 * <p>Pinot shares one strategy among all queries, and each query first fills it with its own table's members. A query
 * that overlaps another may find it empty, and then skips the offline tables. Or it gets the other table's boundary.
 */
final class BoundaryStrategies extends AbstractMap<String, TimeBoundaryStrategy> {
  private final Map<String, Provider<TimeBoundaryStrategy>> _providers = ServiceLoader.load(TimeBoundaryStrategy.class)
      .stream().collect(Collectors.toMap(provider -> provider.get().getName(), provider -> provider));

  private BoundaryStrategies() {
  }

  /** Replaces Pinot's strategies in this JVM. */
  static void install() {
    TimeBoundaryStrategyService service = service();
    TimeBoundaryStrategyService.setInstance(service);
    if (service.getTimeBoundaryStrategy("min") == service.getTimeBoundaryStrategy("min")) {
      throw Check.misfit("Its queries would share a time boundary strategy, which could lose rows.");
    }
  }

  /** Fails if {@link #install} would, and leaves Pinot as it was. */
  static void requireFit() {
    TimeBoundaryStrategyService before = TimeBoundaryStrategyService.getInstance();
    install();
    TimeBoundaryStrategyService.setInstance(before);
  }

  /** The service's class cannot be extended, and its constructor is private. */
  private static TimeBoundaryStrategyService service() {
    try {
      Constructor<TimeBoundaryStrategyService> constructor =
          TimeBoundaryStrategyService.class.getDeclaredConstructor(Map.class);
      constructor.setAccessible(true);
      return constructor.newInstance(new BoundaryStrategies());
    } catch (ReflectiveOperationException e) {
      throw Check.misfit("Its time boundary strategies cannot be replaced: " + e);
    }
  }

  @Override
  public TimeBoundaryStrategy get(Object name) {
    Provider<TimeBoundaryStrategy> provider = _providers.get(name);
    return provider == null ? null : provider.get();
  }

  @Override
  public Set<Entry<String, TimeBoundaryStrategy>> entrySet() {
    return _providers.keySet().stream().map(name -> Map.entry(name, get(name))).collect(Collectors.toSet());
  }
}
