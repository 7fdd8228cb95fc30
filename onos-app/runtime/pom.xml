<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.pawl</groupId>
    <artifactId>pawl-onos</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>pawl-runtime</artifactId>
  <packaging>pom</packaging>
  <description>A local ONOS for the lab and the tests, in target/onos. Not a stock release.</description>

  <properties>
    <karaf.version>4.2.9</karaf.version>
    <karaf.directory>${project.build.directory}/onos/karaf</karaf.directory>
    <features.file>${project.basedir}/src/main/features/features.xml</features.file>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.karaf</groupId>
      <artifactId>apache-karaf</artifactId>
      <version>${karaf.version}</version>
      <type>tar.gz</type>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.pawl</groupId>
      <artifactId>pawl-provider</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.apache.karaf.tooling</groupId>
        <artifactId>karaf-maven-plugin</artifactId>
        <version>${karaf.version}</version>
        <executions>
          <execution>
            <phase>prepare-package</phase>
            <goals>
              <goal>features-add-to-repository</goal>
            </goals>
            <configuration>
              <descriptors>
                <descriptor>file:${features.file}</descriptor>
              </descriptors>
              <repository>${karaf.directory}/system</repository>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <untar src="${org.apache.karaf:apache-karaf:tar.gz}" compression="gzip"
                       dest="${karaf.directory}" overwrite="false">
                  <cutdirsmapper dirs="1"/>
                </untar>
                <chmod dir="${karaf.directory}/bin" includes="karaf,client" perm="755"/>
                <copy todir="${karaf.directory}" overwrite="true">
                  <fileset dir="${project.basedir}/src/main/karaf"/>
                </copy>
                <copy file="${features.file}" tofile="${karaf.directory}/etc/runtime-features.xml"/>
                <copy file="${org.pawl:pawl-provider:jar}"
                      tofile="${karaf.directory}/system/org/pawl/pawl-provider/0/pawl-provider-0.jar"/>
                <echo file="${karaf.directory}/../VERSION" message="${onos.version}"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
