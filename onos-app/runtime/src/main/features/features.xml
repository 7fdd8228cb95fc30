<?xml version="1.0" encoding="UTF-8"?>
<!-- Everything that the runtime adds to Karaf. The build fetches each bundle that is named here. -->
<features xmlns="http://karaf.apache.org/xmlns/features/v1.2.0" name="pawl-runtime">

  <!-- Karaf's own scr and war features also name bundles that ONOS does not need. -->
  <feature name="runtime-scr" version="2.5.0" description="Declarative services">
    <bundle start-level="30">mvn:org.osgi/org.osgi.util.function/1.0.0</bundle>
    <bundle start-level="30">mvn:org.osgi/org.osgi.util.promise/1.0.0</bundle>
    <bundle start-level="30">mvn:org.apache.felix/org.apache.felix.metatype/1.2.2</bundle>
    <bundle start-level="30">mvn:org.apache.felix/org.apache.felix.scr/2.1.20</bundle>
  </feature>

  <feature name="runtime-war" version="2.5.0" description="The web container">
    <feature>runtime-scr</feature>
    <configfile finalname="${karaf.etc}/jetty.xml">mvn:org.ops4j.pax.web/pax-web-features/7.2.16/xml/jettyconfig</configfile>
    <bundle start-level="30">mvn:org.apache.servicemix.specs/org.apache.servicemix.specs.activation-api-1.1/2.9.0</bundle>
    <bundle start-level="30">mvn:javax.servlet/javax.servlet-api/3.1.0</bundle>
    <bundle start-level="30">mvn:javax.mail/mail/1.4.7</bundle>
    <bundle start-level="30">mvn:org.apache.geronimo.specs/geronimo-jta_1.1_spec/1.1.1</bundle>
    <bundle start-level="30">mvn:javax.annotation/javax.annotation-api/1.3</bundle>
    <bundle start-level="30">mvn:org.apache.geronimo.specs/geronimo-jaspic_1.0_spec/1.1</bundle>
    <bundle start-level="30">mvn:org.apache.aries.spifly/org.apache.aries.spifly.dynamic.bundle/1.2.3</bundle>
    <bundle start-level="30">mvn:org.apache.aries/org.apache.aries.util/1.1.3</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-continuation/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-http/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-io/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-jaspi/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-plus/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-jndi/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-rewrite/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-security/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-server/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-servlet/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-servlets/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-util/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-util-ajax/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-webapp/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-jaas/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-xml/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-client/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-deploy/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-jmx/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.eclipse.jetty/jetty-proxy/9.4.28.v20200408</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-api/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-spi/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ow2.asm/asm/8.0.1</bundle>
    <bundle start-level="30">mvn:org.ow2.asm/asm-util/8.0.1</bundle>
    <bundle start-level="30">mvn:org.ow2.asm/asm-tree/8.0.1</bundle>
    <bundle start-level="30">mvn:org.ow2.asm/asm-analysis/8.0.1</bundle>
    <bundle start-level="30">mvn:org.ow2.asm/asm-commons/8.0.1</bundle>
    <bundle start-level="30">mvn:org.apache.xbean/xbean-bundleutils/4.17</bundle>
    <bundle start-level="30">mvn:org.apache.xbean/xbean-reflect/4.17</bundle>
    <bundle start-level="30">mvn:org.apache.xbean/xbean-finder/4.17</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-runtime/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-jetty/7.2.16</bundle>
    <bundle start-level="30">mvn:org.apache.karaf.http/org.apache.karaf.http.core/4.2.9</bundle>
    <bundle start-level="30">mvn:org.eclipse.jdt.core.compiler/ecj/4.5.1</bundle>
    <bundle start-level="30">mvn:javax.el/javax.el-api/3.0.0</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-jsp/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-extender-whiteboard/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-descriptor/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-extender-war/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.web/pax-web-deployer/7.2.16</bundle>
    <bundle start-level="30">mvn:org.ops4j.pax.url/pax-url-war/2.6.1/jar/uber</bundle>
    <bundle start-level="30">mvn:org.apache.karaf.web/org.apache.karaf.web.core/4.2.9</bundle>
  </feature>

  <feature name="onos-thirdparty-base" version="2.5.0" description="The core's libraries">
    <bundle>mvn:io.atomix/atomix/3.1.5</bundle>
    <bundle>mvn:io.atomix/atomix-cluster/3.1.5</bundle>
    <bundle>mvn:io.atomix/atomix-primary-backup/3.1.5</bundle>
    <bundle>mvn:io.atomix/atomix-primitive/3.1.5</bundle>
    <bundle>mvn:io.atomix/atomix-raft/3.1.5</bundle>
    <bundle>mvn:io.atomix/atomix-storage/3.1.5</bundle>
    <bundle>mvn:io.atomix/atomix-utils/3.1.5</bundle>
    <bundle>mvn:com.typesafe/config/1.3.2</bundle>
    <bundle>mvn:io.github.classgraph/classgraph/4.2.3</bundle>
    <bundle>mvn:commons-lang/commons-lang/2.6</bundle>
    <bundle>mvn:org.apache.commons/commons-lang3/3.7</bundle>
    <bundle>mvn:org.apache.commons/commons-text/1.3</bundle>
    <bundle>mvn:commons-codec/commons-codec/1.10</bundle>
    <bundle>mvn:commons-configuration/commons-configuration/1.10</bundle>
    <bundle>mvn:com.google.guava/guava/22.0</bundle>
    <bundle>mvn:io.netty/netty/3.10.5.Final</bundle>
    <bundle>mvn:io.netty/netty-common/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-buffer/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-handler/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-tcnative-boringssl-static/2.0.25.Final</bundle>
    <bundle>mvn:io.netty/netty-codec/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-codec-http/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-codec-http2/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-codec-socks/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-handler-proxy/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-transport/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-transport-native-epoll/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-transport-native-unix-common/4.1.35.Final</bundle>
    <bundle>mvn:io.netty/netty-resolver/4.1.35.Final</bundle>
    <bundle>mvn:commons-pool/commons-pool/1.6</bundle>
    <bundle>mvn:org.apache.commons/commons-math3/3.6.1</bundle>
    <bundle>mvn:joda-time/joda-time/2.9.3</bundle>
    <bundle>mvn:io.dropwizard.metrics/metrics-core/3.2.2</bundle>
    <bundle>mvn:io.dropwizard.metrics/metrics-json/3.2.2</bundle>
    <bundle>mvn:com.eclipsesource.minimal-json/minimal-json/0.9.4</bundle>
    <bundle>mvn:com.esotericsoftware/kryo/4.0.1</bundle>
    <bundle>mvn:com.esotericsoftware/reflectasm/1.11.7</bundle>
    <bundle>mvn:org.ow2.asm/asm/5.2</bundle>
    <bundle>mvn:com.esotericsoftware/minlog/1.3.0</bundle>
    <bundle>mvn:org.objenesis/objenesis/2.6</bundle>
    <bundle>mvn:com.fasterxml.jackson.core/jackson-core/2.10.0</bundle>
    <bundle>mvn:com.fasterxml.jackson.core/jackson-annotations/2.10.0</bundle>
    <bundle>mvn:com.fasterxml.jackson.core/jackson-databind/2.10.0</bundle>
    <bundle>mvn:commons-collections/commons-collections/3.2.2</bundle>
    <bundle>mvn:com.googlecode.concurrent-trees/concurrent-trees/2.6.1</bundle>
    <bundle>mvn:commons-io/commons-io/2.6</bundle>
    <bundle>mvn:commons-jxpath/commons-jxpath/1.3</bundle>
    <bundle>mvn:org.mapdb/mapdb/1.0.9</bundle>
    <bundle>mvn:org.bouncycastle/bcpkix-jdk15on/1.66</bundle>
    <bundle>mvn:org.bouncycastle/bcprov-jdk15on/1.66</bundle>
    <bundle>mvn:commons-beanutils/commons-beanutils/1.9.3</bundle>
    <bundle>wrap:mvn:jdom/jdom/1.0</bundle>
    <bundle>mvn:org.knowhowlab.osgi/sigar/1.6.5_01</bundle>
    <bundle>mvn:org.osgi/org.osgi.util.function/1.1.0</bundle>
    <bundle>mvn:org.osgi/org.osgi.util.promise/1.1.1</bundle>
    <bundle>mvn:javax.xml.bind/jaxb-api/2.3.1</bundle>
    <bundle>mvn:org.apache.servicemix.bundles/org.apache.servicemix.bundles.kafka-clients/1.1.1_1</bundle>
  </feature>

  <feature name="onos-thirdparty-web" version="2.5.0" description="The REST layer's libraries">
    <feature>runtime-war</feature>
    <feature>onos-thirdparty-base</feature>
    <bundle>mvn:org.glassfish.jersey.core/jersey-common/2.27</bundle>
    <bundle>mvn:javax.ws.rs/javax.ws.rs-api/2.1</bundle>
    <bundle>mvn:org.glassfish.hk2/hk2-api/2.5.0-b42</bundle>
    <bundle>mvn:org.glassfish.hk2/hk2-locator/2.5.0-b42</bundle>
    <bundle>mvn:org.glassfish.hk2/osgi-resource-locator/1.0.1</bundle>
    <bundle>mvn:org.glassfish.hk2.external/javax.inject/2.5.0-b42</bundle>
    <bundle>mvn:org.glassfish.jersey.core/jersey-server/2.27</bundle>
    <bundle>mvn:org.glassfish.jersey.inject/jersey-hk2/2.27</bundle>
    <bundle>mvn:org.glassfish.hk2.external/aopalliance-repackaged/2.5.0-b42</bundle>
    <bundle>mvn:org.glassfish.hk2/hk2-utils/2.5.0-b42</bundle>
    <bundle>mvn:javax.validation/validation-api/2.0.1.Final</bundle>
    <bundle>mvn:org.javassist/javassist/3.22.0-GA</bundle>
    <bundle>mvn:org.glassfish.jersey.containers/jersey-container-servlet/2.27</bundle>
    <bundle>mvn:org.glassfish.jersey.containers/jersey-container-servlet-core/2.27</bundle>
    <bundle>mvn:org.glassfish.jersey.media/jersey-media-multipart/2.27</bundle>
    <bundle>mvn:org.glassfish.jersey.core/jersey-client/2.27</bundle>
    <bundle>mvn:org.jvnet.mimepull/mimepull/1.9.6</bundle>
  </feature>

  <feature name="onos-api" version="2.5.0" description="Services and model">
    <feature>runtime-scr</feature>
    <feature>onos-thirdparty-web</feature>
    <bundle>mvn:org.onosproject/onlab-misc/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onlab-osgi/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onlab-rest/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onos-api/2.5.0</bundle>
  </feature>

  <feature name="onos-core" version="2.5.0" description="Managers and stores">
    <feature>onos-api</feature>
    <bundle>mvn:org.onosproject/onos-core-net/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onos-core-common/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onos-core-primitives/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onos-core-serializers/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onos-core-dist/2.4.0</bundle>
    <!-- As published, this one accepts only the packages of ONOS 1. -->
    <bundle>wrap:mvn:org.onosproject/onos-core-persistence/1.13.6$overwrite=merge&amp;Import-Package=com.google.common.base,com.google.common.collect,org.mapdb,org.onosproject.persistence,org.onosproject.security,org.onosproject.store.service,org.slf4j</bundle>
  </feature>

  <feature name="onos-cli" version="2.5.0" description="Console commands">
    <feature>onos-api</feature>
    <bundle>mvn:org.onosproject/onos-cli/2.5.0</bundle>
  </feature>

  <feature name="onos-rest" version="2.5.0" description="The REST interface">
    <feature>onos-api</feature>
    <bundle>mvn:org.onosproject/onos-rest/2.5.0</bundle>
  </feature>

  <feature name="runtime-openflow" version="2.5.0" description="The OpenFlow channel and drivers">
    <feature>onos-api</feature>
    <bundle>mvn:org.onosproject/onos-drivers-default/2.5.0</bundle>
    <bundle>mvn:org.onosproject/onos-protocols-openflow-api/2.5.6</bundle>
    <bundle>mvn:org.onosproject/onos-protocols-openflow-ctl/2.5.6</bundle>
    <bundle>mvn:org.onosproject/openflowj/3.2.1.onos</bundle>
  </feature>
</features>
