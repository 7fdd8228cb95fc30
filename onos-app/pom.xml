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

  <profiles>
    <!-- mvn -Plint test-compile: javac's warnings, Checkstyle and SpotBugs. -->
    <profile>
      <id>lint</id>
      <build>
        <!-- Classes that an ordinary build left would not be compiled again, and so not warn. -->
        <directory>${project.basedir}/target/lint</directory>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <showWarnings>true</showWarnings>
              <compilerArgs>
                <arg>-Xlint:all,-processing,-classfile,-serial</arg>
                <arg>-Werror</arg>
                <arg>-implicit:class</arg>
              </compilerArgs>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-checkstyle-plugin</artifactId>
            <version>3.3.1</version>
            <configuration>
              <configLocation>lint/checkstyle.xml</configLocation>
              <sourceDirectories>
                <directory>${project.build.sourceDirectory}</directory>
                <directory>${project.build.testSourceDirectory}</directory>
              </sourceDirectories>
              <consoleOutput>true</consoleOutput>
            </configuration>
            <executions>
              <execution>
                <phase>test-compile</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>com.github.spotbugs</groupId>
            <artifactId>spotbugs-maven-plugin</artifactId>
            <version>4.8.6.6</version>
            <configuration>
              <excludeFilterFile>${project.parent.basedir}/lint/spotbugs-exclude.xml</excludeFilterFile>
              <jvmArgs>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</jvmArgs>
            </configuration>
            <executions>
              <execution>
                <phase>test-compile</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
