<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>org.pawl</groupId>
  <artifactId>pawl-onos</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>Deploys, steers and recovers fault-tolerant chains of middleboxes.</description>

  <modules>
    <module>orchestrator</module>
    <module>provider</module>
    <module>runtime</module>
    <module>app</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>11</maven.compiler.release>
    <!-- The oldest ONOS that the application runs on, and the libraries that it provides. -->
    <onos.version>2.5.0</onos.version>
    <jackson.version>2.10.0</jackson.version>
    <slf4j.version>1.7.25</slf4j.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.10.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.2.5</version>
      </plugin>
    </plugins>
  </build>
</project>
