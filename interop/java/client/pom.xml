<?xml version="1.0" encoding="UTF-8"?>
<!-- Pinot's Java client, at its newest release on Maven Central. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pinot-router</groupId>
  <artifactId>client</artifactId>
  <version>0</version>
  <properties>
    <maven.compiler.release>17</maven.compiler.release>
  </properties>
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pinot</groupId>
        <artifactId>pinot</artifactId>
        <version>1.2.0</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-java-client</artifactId><version>1.2.0</version></dependency>
  </dependencies>
</project>
