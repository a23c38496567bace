package lines;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The Java end of the Go package interop/jvm: one request per line on stdin, one reply per line on stdout. */
public final class JsonLines {
  /** Answers a request with anything that Jackson can write, or null. What it throws becomes the Go caller's error. */
  public interface Handler {
    Object handle(JsonNode request) throws Exception;
  }

  private static final ObjectMapper JSON = new ObjectMapper();

  private JsonLines() {
  }

  /**
   * Handles requests in order, on one thread, and halts the JVM when stdin closes, even in the middle of a request.
   * Call it first thing in main and set up in a request, so that the JVM cannot outlive its parent.
   */
  public static void serve(Handler handler) throws IOException {
    PrintStream replies = System.out;
    System.setOut(System.err); // Libraries log to stdout.
    ExecutorService worker = Executors.newSingleThreadExecutor();
    try (BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      requests.lines().forEach(line -> worker.execute(() -> {
        replies.writeBytes(answer(handler, line));
        replies.write('\n');
        replies.flush();
      }));
    } finally {
      Runtime.getRuntime().halt(0);
    }
  }

  private static byte[] answer(Handler handler, String line) {
    try {
      return JSON.writeValueAsBytes(Collections.singletonMap("result", handler.handle(JSON.readTree(line))));
    } catch (Throwable failure) {
      failure.printStackTrace();
      return JSON.createObjectNode().put("error", failure.toString()).toString().getBytes(StandardCharsets.UTF_8);
    }
  }
}
