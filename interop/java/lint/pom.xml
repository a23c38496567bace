<?xml version="1.0" encoding="UTF-8"?>
<!-- Checkstyle, which `go run -tags interop ./interop/cmd/javalint` runs with the rules in checkstyle.xml. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pinot-router</groupId>
  <artifactId>lint</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.puppycrawl.tools</groupId>
      <artifactId>checkstyle</artifactId>
      <version>10.21.4</version>
    </dependency>
  </dependencies>
</project>
