<?xml version="1.0" encoding="UTF-8"?>
<!-- Trino 426 with its Pinot connector, which run on Java 17. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pinot-router</groupId>
  <artifactId>trino</artifactId>
  <version>0</version>
  <properties>
    <maven.compiler.release>17</maven.compiler.release>
  </properties>
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.trino</groupId>
        <artifactId>trino-root</artifactId>
        <version>426</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency><groupId>io.trino</groupId><artifactId>trino-pinot</artifactId><version>426</version></dependency>
    <dependency><groupId>io.trino</groupId><artifactId>trino-testing</artifactId><version>426</version></dependency>
  </dependencies>
</project>
