package peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import lines.JsonLines;
import org.apache.helix.AccessOption;
import org.apache.helix.HelixDataAccessor;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.helix.model.HelixConfigScope;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.model.LiveInstance;
import org.apache.helix.model.builder.HelixConfigScopeBuilder;
import org.apache.helix.task.JobConfig;
import org.apache.helix.task.JobDag;
import org.apache.helix.task.Task;
import org.apache.helix.task.TaskCallbackContext;
import org.apache.helix.task.TaskConfig;
import org.apache.helix.task.TaskDriver;
import org.apache.helix.task.TaskFactory;
import org.apache.helix.task.TaskResult;
import org.apache.helix.task.TaskStateModelFactory;
import org.apache.helix.task.WorkflowConfig;
import org.apache.helix.task.WorkflowContext;
import org.apache.helix.tools.ClusterSetup;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.pinot.controller.helix.core.minion.PinotHelixTaskResourceManager;
import org.apache.pinot.core.minion.PinotTaskConfig;

/** Helix controllers, minions that count the runs of each job, and Pinot's own way of enqueueing, for one queue. */
public final class TaskCluster {
  private static final String TYPE = "Merge";
  private static final String QUEUE = "TaskQueue_" + TYPE;
  private static final String TASK = "Task_" + TYPE + "_";
  private static final String JOB = QUEUE + "_" + TASK;
  private static final String TAG = "minion_untagged";
  private static final String CONTEXTS = "/TaskRebalancer";
  /** How far the producer may get ahead of the minions. Without a bound it buries the controller of a slow machine. */
  private static final int BACKLOG = 10;
  /** Helix gives a minion one job of a queue at a time, and a held job keeps its minion. */
  private static final int MINIONS = 3;

  private final String address;
  private final String cluster;
  private final List<HelixManager> minions = new ArrayList<>();
  private final HelixManager minion;
  private final TaskDriver driver;
  private final PinotHelixTaskResourceManager pinot;
  private final Map<String, HelixManager> controllers = new HashMap<>();
  private final Map<String, Integer> runs = new ConcurrentHashMap<>();
  private final CompletableFuture<Void> released = new CompletableFuture<>();
  private CompletableFuture<List<String>> producer;
  private volatile boolean producing;

  private TaskCluster(String address, String cluster) throws Exception {
    this.address = address;
    this.cluster = cluster;
    ClusterSetup setup = new ClusterSetup.Builder().setZkAddress(address).build();
    setup.addCluster(cluster, false);
    for (int i = 0; i < MINIONS; i++) {
      String name = "Minion_" + (9514 + i);
      InstanceConfig instance = InstanceConfig.toInstanceConfig(name);
      instance.addTag(TAG);
      setup.getClusterManagementTool().addInstance(cluster, instance);
      HelixManager manager = HelixManagerFactory.getZKHelixManager(cluster, name, InstanceType.PARTICIPANT, address);
      Map<String, TaskFactory> tasks = Map.of(TYPE, Run::new);
      manager.getStateMachineEngine().registerStateModelFactory("Task", new TaskStateModelFactory(manager, tasks));
      manager.connect();
      minions.add(manager);
    }
    setup.close();
    minion = minions.get(0);
    driver = new TaskDriver(minion);
    pinot = new PinotHelixTaskResourceManager(null, driver);
    pinot.ensureTaskQueueExists(TYPE);
  }

  public static void main(String[] args) throws IOException {
    Map<String, TaskCluster> clusters = new HashMap<>();
    JsonLines.serve(request -> {
      String name = request.get("cluster").asText();
      if (!clusters.containsKey(name)) {
        clusters.put(name, new TaskCluster(args[0], name));
      }
      return clusters.get(name).handle(request.get("op").asText(), request.get("args"));
    });
  }

  private Object handle(String op, JsonNode args) throws Exception {
    String first = args.path(0).asText();
    switch (op) {
      case "read" -> {
        return read();
      }
      case "startController" -> {
        controllers.put(first, HelixManagerFactory.getZKHelixManager(cluster, first, InstanceType.CONTROLLER, address));
        controllers.get(first).connect();
      }
      case "stopController" -> controllers.remove(first).disconnect();
      case "configure" -> minion.getConfigAccessor().set(
          new HelixConfigScopeBuilder(HelixConfigScope.ConfigScopeProperty.CLUSTER).forCluster(cluster).build(),
          first, args.get(1).asText());
      case "enqueue" -> args.forEach(name -> enqueue(name.asText()));
      case "release" -> released.complete(null);
      case "startProducing" -> startProducing(args.get(0).asLong());
      case "stopProducing" -> {
        producing = false;
        return producer.get();
      }
      case "multiply" -> multiply(first, args.get(1).asInt());
      case "trimAsPinot" -> {
        return pinot.trimTaskQueueIfNeeded(TYPE, driver.getWorkflowConfig(QUEUE), args.get(0).asInt(), 100);
      }
      case "close" -> {
        producing = false;
        released.complete(null);
        controllers.values().forEach(HelixManager::disconnect);
        minions.forEach(HelixManager::disconnect);
      }
      default -> throw new IllegalArgumentException("unknown op " + op);
    }
    return null;
  }

  /** A job's name says how it behaves. Pinot's own jobs cannot fail or time out, so those go to Helix directly. */
  private void enqueue(String name) {
    Map<String, String> configs = new HashMap<>(Map.of("job", name, "authToken", "s3cr3t-token"));
    PinotTaskConfig task = new PinotTaskConfig(TYPE, configs);
    if (!name.startsWith("fail") && !name.startsWith("timeout")) {
      pinot.submitTask(TASK + name, List.of(task), TAG, 3_600_000, 50, 1);
      return;
    }
    List<TaskConfig> tasks = List.of(task.toHelixTaskConfig(TASK + name + "_0"));
    JobConfig.Builder job = new JobConfig.Builder().addTaskConfigs(tasks).setInstanceGroupTag(TAG)
        .setNumConcurrentTasksPerInstance(50).setIgnoreDependentJobFailure(true).setMaxAttemptsPerTask(1);
    driver.enqueueJob(QUEUE, TASK + name, name.startsWith("timeout") ? job.setTimeout(1500) : job);
  }

  private void startProducing(long pauseMs) {
    producing = true;
    producer = CompletableFuture.supplyAsync(() -> {
      List<String> names = new ArrayList<>();
      while (producing) {
        if (names.size() - runs.size() < BACKLOG) {
          names.add("p" + names.size());
          enqueue(names.get(names.size() - 1));
        }
        LockSupport.parkNanos(pauseMs * 1_000_000);
      }
      return names;
    }, work -> new Thread(work).start());
  }

  /** Appends copies of the queue's one finished job through Helix's serializer. No controller may be running. */
  private void multiply(String original, int copies) throws IOException {
    HelixDataAccessor accessor = minion.getHelixDataAccessor();
    WorkflowConfig queue = driver.getWorkflowConfig(QUEUE);
    JobDag dag = queue.getJobDag();
    ZNRecord queueContext = driver.getWorkflowContext(QUEUE).getRecord();
    ZNRecord config = accessor.getProperty(accessor.keyBuilder().resourceConfig(JOB + original)).getRecord();
    ZNRecord context = driver.getJobContext(JOB + original).getRecord();
    long start = Long.parseLong(queueContext.getMapField("StartTime").get(JOB + original));
    List<String> paths = new ArrayList<>();
    List<ZNRecord> records = new ArrayList<>();
    String last = JOB + original;
    for (int i = 1; i <= copies; i++) {
      String job = JOB + UUID.nameUUIDFromBytes(new byte[] {(byte) (i >> 8), (byte) i}) + "_" + (start + i);
      dag.addParentToChild(last, job);
      last = job;
      queueContext.getMapField("JOB_STATES").put(job, "COMPLETED");
      queueContext.getMapField("StartTime").put(job, Long.toString(start + i));
      paths.add(accessor.keyBuilder().resourceConfig(job).getPath());
      records.add(new ZNRecord(config, job));
      records.get(records.size() - 1).setSimpleField("JobID", job);
      paths.add("/" + cluster + "/PROPERTYSTORE" + CONTEXTS + "/" + job + "/Context");
      records.add(new ZNRecord(context));
      records.get(records.size() - 1).setSimpleField("NAME", job);
    }
    accessor.getBaseDataAccessor().createChildren(paths, records, AccessOption.PERSISTENT);
    minion.getHelixPropertyStore().set(CONTEXTS + "/" + QUEUE + "/Context", queueContext, AccessOption.PERSISTENT);
    queue.getRecord().setSimpleField("Dag", dag.toJson());
    // With Pinot's unbounded value, one walk of the queue (RuntimeJobDag.finishJob) is cubic, and takes many minutes.
    queue.getRecord().setIntField("ParallelJobs", BACKLOG);
    accessor.setProperty(accessor.keyBuilder().resourceConfig(QUEUE), queue);
  }

  /** The queue as TaskDriver sees it, by short job names. */
  public record View(List<String> chain, Map<String, String> states, List<String> configs, List<String> contexts,
      Map<String, Integer> runs, int capacity, String leader) {
  }

  private View read() {
    HelixDataAccessor accessor = minion.getHelixDataAccessor();
    WorkflowConfig config = driver.getWorkflowConfig(QUEUE);
    JobDag dag = config.getJobDag();
    List<String> chain = new ArrayList<>(dag.getAllNodes());
    chain.removeIf(job -> !dag.getDirectParents(job).isEmpty());
    boolean oneHead = chain.size() <= 1;
    for (int i = 0; i < chain.size() && chain.size() <= dag.size(); i++) {
      chain.addAll(dag.getDirectChildren(chain.get(i)));
    }
    if (!oneHead || chain.size() != dag.size()) {
      throw new IllegalStateException("not one chain: " + chain);
    }
    Map<String, String> states = new TreeMap<>();
    WorkflowContext context = driver.getWorkflowContext(QUEUE);
    if (context != null) {
      context.getJobStates().forEach((job, state) -> states.put(job.substring(JOB.length()), state.name()));
    }
    LiveInstance leader = accessor.getProperty(accessor.keyBuilder().controllerLeader());
    return new View(shortNames(chain), states,
        shortNames(accessor.getChildNames(accessor.keyBuilder().resourceConfigs())),
        shortNames(minion.getHelixPropertyStore().getChildNames(CONTEXTS, AccessOption.PERSISTENT)),
        new TreeMap<>(runs), config.getCapacity(), leader == null ? "" : leader.getInstanceName());
  }

  private static List<String> shortNames(List<String> names) {
    return names == null ? List.of()
        : names.stream().filter(name -> name.startsWith(JOB)).map(name -> name.substring(JOB.length())).toList();
  }

  /** One run of a job's only task. */
  private final class Run implements Task {
    private final String job;
    private final CompletableFuture<Void> cancelled = new CompletableFuture<>();

    Run(TaskCallbackContext context) {
      job = context.getTaskConfig().getConfigMap().get("job");
    }

    @Override
    public TaskResult run() {
      runs.merge(job, 1, Integer::sum);
      if (job.startsWith("hold") || job.startsWith("timeout")) {
        CompletableFuture.anyOf(released, cancelled).join();
      }
      TaskResult.Status status = job.startsWith("fail") ? TaskResult.Status.FAILED : TaskResult.Status.COMPLETED;
      return new TaskResult(cancelled.isDone() ? TaskResult.Status.CANCELED : status, "");
    }

    @Override
    public void cancel() {
      cancelled.complete(null);
    }
  }
}
