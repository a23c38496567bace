package peer;

import java.io.IOException;
import lines.JsonLines;

/** The smallest program for the Go package interop/jvm, which its tests run. */
public final class Echo {
  private Echo() {
  }

  public static void main(String[] args) throws IOException {
    JsonLines.serve(request -> {
      System.out.println("noise on stdout");
      return switch (request.path("op").asText()) {
        case "echo" -> request.get("text");
        case "exit" -> {
          System.exit(3);
          yield null;
        }
        default -> throw new IllegalArgumentException("unknown op " + request.path("op"));
      };
    });
  }
}
