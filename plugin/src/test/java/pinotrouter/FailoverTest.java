package pinotrouter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.utils.request.RequestUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FailoverTest extends RouterFixture {
  @Test
  void callsShareOneConnectionToTheFirstDaemon() throws Exception {
    assertEquals("first", route());
    assertEquals("first", route());
    assertEquals(1, _first._heads.size());
    assertEquals(0, _second._heads.size());
    assertEquals(2, metric("routerCalls"));
    assertEquals(0, metric("routerFailovers"));
  }

  @Test
  void aRestartFailsNoCall() throws Exception {
    route();
    _first.restart();
    assertEquals("first", route());
    assertNotNull(_first.last()._servers, "a new connection needs the servers again");
  }

  @Test
  void aDeadDaemonFailsNoCallAndTwoFailItByName() throws Exception {
    route();
    _first.close();
    assertEquals("second", route());
    assertEquals(1, metric("routerFailovers"));
    assertEquals(1, metric("routerDaemonsUp"));
    _second.close();
    assertFails(RouterException.class, this::route, "t_OFFLINE", _first.url(), _second.url(), "refused");
    assertEquals(1, metric("routerErrors"));
  }

  @Test
  void aFrozenDaemonIsLeftAloneUntilItAnswersAPoll() throws Exception {
    connect("readTimeout=500ms");
    poll();
    _first._frozen = true;
    _now.addAndGet(500);
    assertEquals("second", route());
    poll();
    _second.close();
    int connections = _first._heads.size();
    assertFails(RouterException.class, this::route, "timed out");
    assertEquals(connections, _first._heads.size());
    _first._frozen = false;
    poll();
    assertEquals("first", route());
  }

  @Test
  void aPollFreesACallerThatIsStuckWritingToAFrozenDaemon() throws Exception {
    connect("readTimeout=3s"); // The healthy daemon must take the large request within this too.
    poll();
    _first._frozen = true;
    BrokerRequest request = query("SELECT * FROM t WHERE a = 'x'");
    request.getPinotQuery().getFilterExpression().getFunctionCall().getOperands()
        .set(1, RequestUtils.getLiteralExpression("x".repeat(32 << 20)));
    CompletableFuture<List<String>> route =
        CompletableFuture.supplyAsync(() -> segments(_router.route(_table, request, 1)));
    await("the caller is freed", () -> {
      poll();
      return route.isDone();
    });
    assertEquals(List.of("second"), route.get());
  }

  @ParameterizedTest
  @ValueSource(strings = {"loading", "notFound", "notFollowed", "forbidden", "notCurrent", "tooLarge", "busy", "new"})
  void anErrorOfOneDaemonLeadsToTheNext(String kind) {
    _first._error = kind;
    assertEquals("second", route());
  }

  @Test
  void aCallWaitsForABusyDaemonIfNoOtherAnswers() throws Exception {
    _second.close();
    _first._onRequest = request -> _first._error = _first._requests.size() < 3 ? "busy" : null;
    assertEquals("first", route());
    assertEquals(3, _first._requests.size());
    assertEquals(0, metric("routerErrors"));
  }

  @Test
  void theWaitForBusyDaemonsEndsWithTheQuerysTimeOut() throws Exception {
    connect("pinot.broker.timeoutMs=10000");
    _first._error = "busy";
    _second._error = "busy";
    _second._onRequest = request -> _now.addAndGet(4000);
    assertFails(RouterException.class, this::route, _first.url(), _second.url(), "fake busy");
    assertEquals(3, _first._requests.size());
    assertEquals(2000, _first.last()._timeoutMs);
    assertEquals(1, metric("routerErrors"));
  }

  @ParameterizedTest
  @CsvSource({"unroutable, 1", "badLiteral, 0", "badOption, 0"})
  void anErrorOfTheQueryFailsIt(String kind, int counted) throws Exception {
    _first._error = kind;
    assertFails(RouterException.class, this::route, _first.url(), "fake " + kind);
    assertEquals(0, _second._requests.size());
    assertEquals(counted, metric("routerErrors"));
  }

  @Test
  void anotherClustersDaemonIsRefused() {
    _first._cluster = "other";
    _second._createdMs = CREATED_MS + 1;
    assertFails(RouterException.class, this::route, "another cluster: other", "created at 78");
    _second._createdMs = CREATED_MS;
    assertEquals("second", route());
  }

  @Test
  void aRefusedConnectionIsExplainedWithoutTheToken() {
    connect("token=s3cret");
    _first._upgrade = "HTTP/1.1 401 Unauthorized\r\nContent-Length: 10\r\n\r\nbad token\n";
    _second._upgrade = "HTTP/1.1 404 Not Found\r\n\r\n";
    String message = assertFails(RouterException.class, this::route, "401 Unauthorized bad token", "404 Not Found");
    assertFalse(message.contains("s3cret"));
    assertTrue(_first._heads.get(0).contains("\r\nAuthorization: Bearer s3cret\r\n"));
  }

  @Test
  void settingsThatDifferAreNamed() throws Exception {
    _first._settings = List.of(Bytes.of("pinot.broker.use.fixed.replica", "true"),
        Bytes.of("pinot.broker.new.segment.expiration.seconds", "300"),
        Bytes.of("pinot.timezone", ZoneId.systemDefault().getId()), Bytes.of("pinot.later", "x"));
    assertEquals("first", route());
    assertEquals(List.of("pinot.broker.use.fixed.replica is false in the broker and true in the daemon"),
        _daemons._all.get(0)._differentSettings);
    assertEquals(1, metric("routerDifferentSettings"));
  }

  @Test
  void aBurstOfCatchUpsMakesTwoCallsToEachDaemon() throws Exception {
    Semaphore release = new Semaphore(0);
    _first._onRequest = request -> release.acquireUninterruptibly();
    connect("readTimeout=1m");
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      Thread thread = new Thread(() -> _daemons.catchUp(_table));
      threads.add(thread);
      thread.start();
      await("it waits", () -> threads.size() == 1 ? release.hasQueuedThreads()
          : thread.getState() == Thread.State.BLOCKED);
    }
    release.release(20);
    for (Thread thread : threads) {
      thread.join(TimeUnit.MINUTES.toMillis(1));
    }
    assertEquals(2, _first._requests.size());
    assertEquals(2, _second._requests.size());
    assertEquals(Call.CATCH_UP, _second.last()._flags);
  }

  @Test
  void aBuildWaitsLongerForADaemonThatIsLoading() {
    _first._error = "notFound";
    _second._error = "notFound";
    _first._onRequest = request -> _now.addAndGet(20_000);
    assertNotNull(_daemons.awaitServed(_table));
    assertEquals(2, _first._requests.size());

    _second._error = "loading";
    _second._onRequest = request -> _second._error = _second._requests.size() < 7 ? "loading" : null;
    assertNull(_daemons.awaitServed(_table));
    assertEquals(7, _second._requests.size());
  }

  @Test
  void aBuildDoesNotWaitOnceNoDaemonHasAnsweredForLong() throws Exception {
    _first.close();
    _second.close();
    _now.addAndGet(30_000);
    assertNotNull(_daemons.awaitServed(_table));
  }
}
