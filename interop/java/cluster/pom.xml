<?xml version="1.0" encoding="UTF-8"?>
<!-- Pinot 0.11.0, with Helix 1.0.4 and ZooKeeper 3.5.8: a release of which every component is on Maven Central. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pinot-router</groupId>
  <artifactId>cluster</artifactId>
  <version>0</version>
  <properties>
    <maven.compiler.release>17</maven.compiler.release>
  </properties>
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pinot</groupId>
        <artifactId>pinot</artifactId>
        <version>0.11.0</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-controller</artifactId><version>0.11.0</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-broker</artifactId><version>0.11.0</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-server</artifactId><version>0.11.0</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-yammer</artifactId><version>0.11.0</version></dependency>
  </dependencies>
</project>
